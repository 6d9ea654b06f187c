PRAGMA application_id=1247232579;
PRAGMA user_version=1;
BEGIN TRANSACTION;
CREATE TABLE batch_lines (
        key TEXT NOT NULL, file_id TEXT NOT NULL, sent TEXT NOT NULL, state TEXT NOT NULL, cost REAL,
        error TEXT, text TEXT, PRIMARY KEY (key, file_id));
CREATE TABLE batches (
        file_id TEXT PRIMARY KEY, batch_id TEXT, tokens INTEGER NOT NULL, queue_limit INTEGER,
        created REAL NOT NULL);
CREATE TABLE replies (
        key TEXT PRIMARY KEY, model TEXT NOT NULL, choices TEXT NOT NULL, prompt_tokens INTEGER,
        completion_tokens INTEGER, cost REAL, duration REAL NOT NULL, created REAL NOT NULL);
INSERT INTO "replies" VALUES('a9b0d6534fbf98cc4a28e218f0745593','expert','[{"text": "{\"ideal_answer\": \"Answer 493.\", \"exact_answer\": \"yes\"}", "cut": false, "digits": []}]',100,20,NULL,0.00572281600000224,1.79875020978076076505e+09);
INSERT INTO "replies" VALUES('bea7173755f0282d561b1a55b65fe2bf','expert','[{"text": "{\"ideal_answer\": \"Answer 644.\", \"exact_answer\": \"yes\"}", "cut": false, "digits": []}]',100,20,NULL,4.7568149999790421134e-03,1.79875020978139305112e+09);
INSERT INTO "replies" VALUES('56cad7bcebbb6614248f55a32c99ff61','expert','[{"text": "{\"ideal_answer\": \"Answer 529.\", \"exact_answer\": \"yes\"}", "cut": false, "digits": []}]',100,20,NULL,4.73637400000370689667e-03,1.7987502097815406322e+09);
INSERT INTO "replies" VALUES('00553f3474fe2b0b2e0590a130b66805','expert','[{"text": "{\"ideal_answer\": \"Answer 918.\", \"exact_answer\": \"yes\"}", "cut": false, "digits": []}]',100,20,NULL,4.74597900000617300975e-03,1.79875020978166294096e+09);
INSERT INTO "replies" VALUES('9bfd096574fead2509252f7c0bb2bb8a','expert','[{"text": "{\"ideal_answer\": \"Answer 612.\", \"exact_answer\": [\"name 612\"]}", "cut": false, "digits": []}]',100,20,NULL,3.03782099999239108001e-03,1.79875020980475735666e+09);
INSERT INTO "replies" VALUES('77c5795c66f84fc82329ed91cd1a0ee2','expert','[{"text": "{\"ideal_answer\": \"Answer 630.\", \"exact_answer\": [\"name 630\"]}", "cut": false, "digits": []}]',100,20,NULL,3.36914500002194472472e-03,1.79875020980547690391e+09);
INSERT INTO "replies" VALUES('361992d310fa6ff8889df1c0cde6b831','expert','[{"text": "{\"ideal_answer\": \"Answer 590.\", \"exact_answer\": [\"name 590\"]}", "cut": false, "digits": []}]',100,20,NULL,3.4505160000151136046e-03,1.79875020980565381045e+09);
INSERT INTO "replies" VALUES('2e6782848d4c4a4a0b97b9b4ddaedcbd','expert','[{"text": "{\"ideal_answer\": \"Answer 90.\", \"exact_answer\": [\"name 90\"]}", "cut": false, "digits": []}]',100,20,NULL,4.26517099998591220355e-03,1.79875020982866835588e+09);
INSERT INTO "replies" VALUES('676622009ce4a9b668db8e572a8796a5','expert','[{"text": "{\"ideal_answer\": \"Answer 478.\", \"exact_answer\": [\"name 478\"]}", "cut": false, "digits": []}]',100,20,NULL,3.67961799997829075437e-03,1.79875020982939124109e+09);
INSERT INTO "replies" VALUES('c2a469fc1fbcbdeade6e9ab266529d25','expert','[{"text": "{\"ideal_answer\": \"Answer 270.\", \"exact_answer\": [\"name 270\"]}", "cut": false, "digits": []}]',100,20,NULL,4.05299499999500767444e-03,1.79875020982985568043e+09);
INSERT INTO "replies" VALUES('5aa19d26fa6bef28b6ab15292763729c','expert','[{"text": "{\"ideal_answer\": \"Answer 415.\", \"exact_answer\": \"yes\"}", "cut": false, "digits": []}]',100,20,NULL,2.85070200001769080699e-03,1.79875021011223721507e+09);
INSERT INTO "replies" VALUES('4924bc8183f058d95e26d6dc74d23626','expert','[{"text": "{\"ideal_answer\": \"Answer 779.\", \"exact_answer\": \"yes\"}", "cut": false, "digits": []}]',100,20,NULL,3.58504700000139564508e-03,1.79875021011333942411e+09);
INSERT INTO "replies" VALUES('2f737b39cacfd948188bc7f492c0a20e','expert','[{"text": "{\"ideal_answer\": \"Answer 600.\", \"exact_answer\": [\"name 600\"]}", "cut": false, "digits": []}]',100,20,NULL,1.98663300000134768197e-03,1.79875021013458037373e+09);
INSERT INTO "replies" VALUES('c63959c1a3ce4a0096a04856f9195b49','expert','[{"text": "{\"ideal_answer\": \"Answer 8.\", \"exact_answer\": [\"name 8\"]}", "cut": false, "digits": []}]',100,20,NULL,2.76633599997921919566e-03,1.79875021013563966753e+09);
INSERT INTO "replies" VALUES('d0259d46110423b5bbb8232c4b5d8ccf','expert','[{"text": "{\"ideal_answer\": \"Answer 385.\", \"exact_answer\": [\"name 385\"]}", "cut": false, "digits": []}]',100,20,NULL,1.42392300000437899143e-03,1.79875021015962886805e+09);
COMMIT;
