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
INSERT INTO "replies" VALUES('c25ccae104e9a88bce9fa14856de2b8c','checker','[{"text": "{\"reasoning\": \"Reason 64.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,6.25946100001328886719e-03,1.79875020931884956358e+09);
INSERT INTO "replies" VALUES('17236e59917e1575dd3ed1ebac913dfa','checker','[{"text": "{\"reasoning\": \"Reason 718.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,6.82356199999389900767e-03,1.79875020931972813605e+09);
INSERT INTO "replies" VALUES('91065c8dcfb05837c4b908bfa4ed61a8','checker','[{"text": "{\"reasoning\": \"Reason 202.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,6.94027600002300459891e-03,1.79875020931991314891e+09);
INSERT INTO "replies" VALUES('50bb3e562b1db278b34d767efdad34ea','checker','[{"text": "{\"reasoning\": \"Reason 514.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,3.05971299999896473309e-03,1.79875020934876322748e+09);
INSERT INTO "replies" VALUES('5703bc6887cd480bcbfc3310df447e92','checker','[{"text": "{\"reasoning\": \"Reason 993.\", \"grade\": 1}", "cut": false, "digits": []}]',100,20,NULL,3.47031600000491380342e-03,1.79875020934946680071e+09);
INSERT INTO "replies" VALUES('47b955a14b5923563c681c48a698159f','checker','[{"text": "{\"reasoning\": \"Reason 776.\", \"grade\": 0}", "cut": false, "digits": []}]',100,20,NULL,3.57575300000689821899e-03,1.79875020934963393212e+09);
COMMIT;
