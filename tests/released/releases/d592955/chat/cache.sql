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
INSERT INTO "replies" VALUES('f51e502cb5500c261b161df02a89c939','talker','[{"text": "This is made-up answer 999.", "cut": false, "digits": []}]',100,20,NULL,3.41982000000484731572e-03,1.79875020848983144762e+09);
INSERT INTO "replies" VALUES('759a9434e57cac638954eeee8e5155a8','talker','[{"text": "This is made-up answer 89.", "cut": false, "digits": []}]',100,20,NULL,3.72299300002509880869e-03,1.79875020849044704434e+09);
INSERT INTO "replies" VALUES('04eafae3f69cce0aef96cb4b18505a66','talker','[{"text": "This is made-up answer 211.", "cut": false, "digits": []}]',100,20,NULL,1.74709500001313244865e-03,1.79875020851168107983e+09);
INSERT INTO "replies" VALUES('055d8d45e2dabee89f6f2cbd87329af9','talker','[{"text": "This is made-up answer 852.", "cut": false, "digits": []}]',100,20,NULL,3.42210400000908521178e-03,1.79875020851359558107e+09);
INSERT INTO "replies" VALUES('7fbe6a013038c2f4e8ec5ffef5d19ca0','rater','[{"text": "Reason 87. [[8]]", "cut": false, "digits": []}]',100,20,NULL,3.7658770000064123451e-03,1.79875020854594588276e+09);
INSERT INTO "replies" VALUES('4975b3faa83fca7538fd0e18be91af52','rater','[{"text": "Reason 933. [[4]]", "cut": false, "digits": []}]',100,20,NULL,4.26025400000185072713e-03,1.79875020854658389094e+09);
INSERT INTO "replies" VALUES('6ea7e7ceec3e226397c8f18616e66a50','rater','[{"text": "Reason 306. [[7]]", "cut": false, "digits": []}]',100,20,NULL,4.37547600000698366784e-03,1.79875020854679584497e+09);
INSERT INTO "replies" VALUES('36518297d4e67c3cf607e785b1dc0255','rater','[{"text": "Reason 377. [[8]]", "cut": false, "digits": []}]',100,20,NULL,4.00285000000621948856e-03,1.79875020854695773122e+09);
INSERT INTO "replies" VALUES('d0a95db529651cd50c3d6668a11af634','chooser','[{"text": "Reason 869. [[C]]", "cut": false, "digits": []}]',100,20,NULL,5.2577420000261554378e-03,1.79875020857889986042e+09);
INSERT INTO "replies" VALUES('b0fa906ab99785fcdbefc2df536cf7c3','chooser','[{"text": "Reason 662. [[C]]", "cut": false, "digits": []}]',100,20,NULL,6.48455199998920761572e-03,1.79875020858033967015e+09);
INSERT INTO "replies" VALUES('178d548aebf6f3ff09e3b91015e6dd42','chooser','[{"text": "Reason 381. [[A]]", "cut": false, "digits": []}]',100,20,NULL,6.6034190000152648281e-03,1.79875020858051609985e+09);
INSERT INTO "replies" VALUES('de414d41007bb351f77eddf507bb286b','chooser','[{"text": "Reason 656. [[C]]", "cut": false, "digits": []}]',100,20,NULL,6.49014999999053543433e-03,1.79875020858066463468e+09);
INSERT INTO "replies" VALUES('74f8c2e72281550bc1caf2f4b852781a','chooser','[{"text": "Reason 425. [[C]]", "cut": false, "digits": []}]',100,20,NULL,6.53404599998452795261e-03,1.7987502085808007717e+09);
INSERT INTO "replies" VALUES('b0f2992a1ea828e16182067e45990251','chooser','[{"text": "Reason 855. [[A]]", "cut": false, "digits": []}]',100,20,NULL,6.58415999998851475538e-03,1.79875020858093237876e+09);
INSERT INTO "replies" VALUES('fd15029f0a3e3368fa117676c31afea3','chooser','[{"text": "Reason 842. [[C]]", "cut": false, "digits": []}]',100,20,NULL,6.63523699998336269345e-03,1.79875020858106112481e+09);
INSERT INTO "replies" VALUES('163eba192c5d8df72d993c44d1659721','chooser','[{"text": "Reason 804. [[A]]", "cut": false, "digits": []}]',100,20,NULL,0.00666903699999466,1798750208.58119);
INSERT INTO "replies" VALUES('04593c17044a140c1a21e8f81d9a38f2','rater','[{"text": "Reason 839. [[10]]", "cut": false, "digits": []}]',100,20,NULL,3.01417500000411564542e-03,1.79875020861157369615e+09);
INSERT INTO "replies" VALUES('0dd461ae446a97dd1cb42aacaad7d19a','rater','[{"text": "Reason 434. [[5]]", "cut": false, "digits": []}]',100,20,NULL,3.76519600001756771234e-03,1.79875020861253690721e+09);
INSERT INTO "replies" VALUES('7c7f12dc2f169d9245e2bcb18f1d5908','rater','[{"text": "Reason 663. [[4]]", "cut": false, "digits": []}]',100,20,NULL,3.88332200000718330556e-03,1.79875020861271023753e+09);
INSERT INTO "replies" VALUES('1b275fc1d8e45d3130a25280da637e9a','rater','[{"text": "Reason 558. [[9]]", "cut": false, "digits": []}]',100,20,NULL,3.61396999997509738022e-03,1.79875020861285305024e+09);
INSERT INTO "replies" VALUES('2d84f54fe64bd682d953e0ef3ab006ea','chooser','[{"text": "Reason 178. [[B]]", "cut": false, "digits": []}]',100,20,NULL,5.76376600000116923183e-03,1.79875020864476084709e+09);
INSERT INTO "replies" VALUES('74f772288615bf5e30be3e0e572558a7','chooser','[{"text": "Reason 535. [[B]]", "cut": false, "digits": []}]',100,20,NULL,6.32488299999067749013e-03,1.79875020864552974701e+09);
INSERT INTO "replies" VALUES('856166e4f695f8ccc8dd49e7650b2316','chooser','[{"text": "Reason 138. [[A]]", "cut": false, "digits": []}]',100,20,NULL,6.44316000000344502041e-03,1.79875020864570736882e+09);
INSERT INTO "replies" VALUES('d88ec9240921010dfb42d5a7add612f5','chooser','[{"text": "Reason 315. [[A]]", "cut": false, "digits": []}]',100,20,NULL,6.25153400000044712214e-03,1.79875020864585590365e+09);
INSERT INTO "replies" VALUES('1a04c53fd58d392b22f92ab1941e4a99','chooser','[{"text": "Reason 282. [[A]]", "cut": false, "digits": []}]',100,20,NULL,6.28960099999176236451e-03,1.79875020864598917963e+09);
INSERT INTO "replies" VALUES('c4d9efe5b0a21c49851ceae8d944dfd8','chooser','[{"text": "Reason 633. [[A]]", "cut": false, "digits": []}]',100,20,NULL,0.0062390559999983,1.79875020864611911766e+09);
INSERT INTO "replies" VALUES('9c76298712edd3ea890e2d7ca8a625ea','chooser','[{"text": "Reason 376. [[B]]", "cut": false, "digits": []}]',100,20,NULL,6.29469800000492796243e-03,1.7987502086462483406e+09);
INSERT INTO "replies" VALUES('664bd6bcc6746840e7519d9b81007505','chooser','[{"text": "Reason 301. [[B]]", "cut": false, "digits": []}]',100,20,NULL,6.36197900001889138366e-03,1.79875020864637637143e+09);
COMMIT;
