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
INSERT INTO "replies" VALUES('d58ed3057149d0d5f659db7652096f68','grader','[{"text": "{\"reasoning\": \"Reason 129.\", \"grade\": 1}", "cut": false, "digits": []}]',100,20,NULL,0.00249200700000074,1.79875021135085344319e+09);
INSERT INTO "replies" VALUES('e4a2b0977f90e8be36084e13390baf9f','grader','[{"text": "{\"reasoning\": \"Reason 110.\", \"grade\": 2}", "cut": false, "digits": []}]',100,20,NULL,3.695701999987477393e-03,1.7987502113523216248e+09);
INSERT INTO "replies" VALUES('33745a92ed433b4d18ba0e673841d0bf','grader','[{"text": "{\"reasoning\": \"Reason 630.\", \"grade\": 2}", "cut": false, "digits": []}]',100,20,NULL,3.39015699998412856075e-03,1.79875021138283181193e+09);
INSERT INTO "replies" VALUES('0eff93bdfe9e770a53b7a5ef82384504','grader','[{"text": "{\"reasoning\": \"Reason 23.\", \"grade\": 3}", "cut": false, "digits": []}]',100,20,NULL,4.26862599999822123209e-03,1.79875021138399195669e+09);
INSERT INTO "replies" VALUES('a998febc9d3afcf322095e7f8658431f','grader','[{"text": "{\"reasoning\": \"Reason 746.\", \"grade\": 2}", "cut": false, "digits": []}, {"text": "{\"reasoning\": \"Reason 746.\", \"grade\": 2}", "cut": false, "digits": []}]',100,20,NULL,0.00270783799999208,1.79875021141991519929e+09);
INSERT INTO "replies" VALUES('52173b5bc9d3b6bf89c3bf8bd0becefb','grader','[{"text": "{\"reasoning\": \"Reason 284.\", \"grade\": 0}", "cut": false, "digits": []}, {"text": "{\"reasoning\": \"Reason 284.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,6.23750299999414892226e-03,1.79875021142381477353e+09);
INSERT INTO "replies" VALUES('30fbdbfbb4f7db1782e2d8f2312075b6','grader','[{"text": "{\"reasoning\": \"Made up.\", \"grade\": 1}", "cut": false, "digits": [[35, 36, {"1": -0.25, "2": -2.0}]]}]',100,20,NULL,2.52366399999459645187e-03,1.7987502114515910149e+09);
INSERT INTO "replies" VALUES('09bc135517443810b1d6b44401235051','grader','[{"text": "{\"reasoning\": \"Made up.\", \"grade\": 1}", "cut": false, "digits": [[35, 36, {"1": -0.25, "2": -2.0}]]}]',100,20,NULL,2.97671999999238323653e-03,1.79875021145230674741e+09);
INSERT INTO "replies" VALUES('609a19be68704137234f131d18ff6673','grader','[{"text": "{\"reasoning\": \"Reason 8.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,7.61090200001035555033e-03,1.79875021148540496828e+09);
INSERT INTO "replies" VALUES('5c2de79d0e5055d099efdb87fca37eeb','grader','[{"text": "{\"reasoning\": \"Reason 377.\", \"grade\": 1}", "cut": false, "digits": []}]',100,20,NULL,8.16968500001280517608e-03,1.79875021148631405827e+09);
COMMIT;
