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
INSERT INTO "replies" VALUES('0e645b95e4911e8b4ba418232d4bc5d0','grader','[{"text": "{\"reasoning\": \"Reason 968.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,3.36721200000056342105e-03,1.79875020753311109546e+09);
INSERT INTO "replies" VALUES('7f34c26ce1a89940302d439b3994dca7','grader','[{"text": "{\"reasoning\": \"Reason 516.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,4.11519799999382485111e-03,1.79875020753423023227e+09);
INSERT INTO "replies" VALUES('c002d3406357957606a3c24935a79e0b','grader','[{"text": "{\"reasoning\": \"Reason 419.\", \"grade\": 3}", "cut": false, "digits": []}]',100,20,NULL,2.96180699999126773036e-03,1.79875020757432293894e+09);
INSERT INTO "replies" VALUES('33679a41adaac13e1db172f49b76fa0a','grader','[{"text": "{\"reasoning\": \"Reason 777.\", \"grade\": 1}", "cut": false, "digits": []}]',100,20,NULL,4.68925900000272122269e-03,1.79875020757644605642e+09);
INSERT INTO "replies" VALUES('92cfdf91290f8919fcceed22a10a9f0c','grader','[{"text": "{\"reasoning\": \"Reason 806.\", \"grade\": 2}", "cut": false, "digits": []}]',100,20,NULL,0.0047720070000139,1.79875020761023402208e+09);
INSERT INTO "replies" VALUES('7c71f30b434e1aeee40f3e6209d649aa','grader','[{"text": "{\"reasoning\": \"Reason 996.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,4.96867500001485495886e-03,1.79875020761262536051e+09);
INSERT INTO "replies" VALUES('ebf24429823c5cbc45f8e10fc7b1195f','grader','[{"text": "{\"reasoning\": \"Reason 511.\", \"grade\": 3}", "cut": false, "digits": []}]',100,20,NULL,2.55726399998934539326e-03,1.79875020765666270255e+09);
INSERT INTO "replies" VALUES('7214dacc2b8ae21fa8c11278414e4cbc','grader','[{"text": "{\"reasoning\": \"Reason 33.\", \"grade\": 1}", "cut": false, "digits": []}]',100,20,NULL,0.00459609499998237,1.7987502076590502262e+09);
INSERT INTO "replies" VALUES('3771ffd202b3b066155f60dcb49f498c','grader','[{"text": "{\"reasoning\": \"Reason 446.\", \"grade\": 2}", "cut": false, "digits": []}, {"text": "{\"reasoning\": \"Reason 446.\", \"grade\": 2}", "cut": false, "digits": []}, {"text": "{\"reasoning\": \"Reason 446.\", \"grade\": 2}", "cut": false, "digits": []}]',100,20,NULL,2.50515600001222082937e-03,1.79875020769664621354e+09);
INSERT INTO "replies" VALUES('9363482b385429635fd7cfba8baa77df','grader','[{"text": "{\"reasoning\": \"Reason 977.\", \"grade\": 1}", "cut": false, "digits": []}, {"text": "{\"reasoning\": \"Reason 977.\", \"grade\": 1}", "cut": false, "digits": []}, {"text": "{\"reasoning\": \"Reason 977.\", \"grade\": 1}", "cut": false, "digits": []}]',100,20,NULL,0.00574637100001496,1.79875020770020294189e+09);
INSERT INTO "replies" VALUES('717da4f8f9408c13faa7a406a38cc851','grader','[{"text": "{\"reasoning\": \"Made up.\", \"grade\": 2}", "cut": false, "digits": [[35, 36, {"2": -0.25, "3": -2.0}]]}]',100,20,NULL,2.72693700000559147156e-03,1.79875020773016619686e+09);
INSERT INTO "replies" VALUES('aa440affc66aeaec4185e77ac95d3ec7','grader','[{"text": "{\"reasoning\": \"Made up.\", \"grade\": 2}", "cut": false, "digits": [[35, 36, {"2": -0.25, "3": -2.0}]]}]',100,20,NULL,4.71267899999361361551e-03,1.79875020773231649394e+09);
COMMIT;
