-- A store as format version 1 wrote it. Never edit it: later versions must still open it.
PRAGMA application_id = 1330070598;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    job TEXT NOT NULL,
    column_name TEXT NOT NULL,
    model TEXT NOT NULL,
    relation TEXT NOT NULL,
    time TEXT NOT NULL,
    sheet BLOB NOT NULL -- The file as it came.
);
INSERT INTO "batches" VALUES(1,'placement','placed.csv','','','as in placed.csv','','2027-01-02T00:30:48Z',X'71756572795F69642C71756572795F6C6162656C2C7374617475732C706172656E745F69642C706172656E745F6C6162656C2C6368696C645F69642C6368696C645F6C6162656C2C636F6E666964656E63652C65766964656E63652C71756572795F646566696E6974696F6E2C71756572795F73796E6F6E796D730A6E65773A312C64756D706C696E672C6E65772C45583A303030303238312C707265706172656420646973682C45583A303030303238322C736F75702C302E382C73696D696C617220696E206D65616E696E672C46696C6C656420646F7567682E2C6B6EC3B664656C0A6E65773A322C67796F7A612C6E65772C6E65773A312C64756D706C696E672C2C2C302E392C2C2C0A');
INSERT INTO "batches" VALUES(2,'link','linked.csv','','','as in linked.csv','','2027-01-02T00:30:48Z',X'746578742C636F6E746578742C646F632C7465726D5F69642C7465726D5F6C6162656C2C636F6E666964656E63652C6D6174636865645F6E616D650A6C656D6F6E732C54776F206C656D6F6E732E2C64312C45583A303030303030382C6C656D6F6E2C302E39352C6C656D6F6E0A');
INSERT INTO "batches" VALUES(3,'mention','menu.txt','annotate','','all-MiniLM-L6-v2@15c0551c','','2027-01-02T00:30:48Z',X'57652061746520636865646461722E');
INSERT INTO "batches" VALUES(4,'proposal','proposed.csv','','','as in proposed.csv','','2027-01-02T00:30:48Z',X'73656E74656E63655F69642C646F632C746578742C7465726D5F69642C7465726D5F6C6162656C2C6163636570742C6D6F64656C0A73312C31302E312F312C546561206973206272657765642E2C45583A303030303233322C7465612C2C6D696E690A');
INSERT INTO "batches" VALUES(5,'mapping','mapped.csv','','','as in mapped.csv','','2027-01-02T00:30:48Z',X'7375626A6563745F69642C7375626A6563745F6C6162656C2C7072656469636174655F69642C6F626A6563745F69642C6F626A6563745F6C6162656C2C7374617475732C6163636570742C7375626A6563745F6972692C6F626A6563745F6972690A45583A303030303030392C6C696D652C736B6F733A636C6F73654D617463682C533A312C6C696D65732C6D61707065642C2C687474703A2F2F7075726C2E6F626F6C6962726172792E6F72672F6F626F2F45585F303030303030392C68747470733A2F2F6578616D706C652E6F72672F732F310A');
INSERT INTO "batches" VALUES(6,'finding','findings.csv','','','as in findings.csv','','2027-01-02T00:30:48Z',X'7465726D5F69642C7465726D5F6C6162656C2C66696E64696E672C63757272656E745F69642C63757272656E745F6C6162656C2C70726F706F7365645F69640A45583A303030303236352C706573746F2C77726F6E6720706172656E742C45583A303030303235382C73617563652C45583A303030303234360A');
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    step INTEGER NOT NULL, -- What one key press decided is undone together.
    undone INTEGER NOT NULL DEFAULT 0,
    from_sheet INTEGER NOT NULL DEFAULT 0, -- A mark that came with the sheet, which undo leaves.
    verdict TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    time TEXT NOT NULL,
    model TEXT NOT NULL,
    ontology TEXT NOT NULL,
    accepted TEXT NOT NULL, -- JSON, as is the next.
    rejected TEXT NOT NULL,
    comment TEXT NOT NULL,
    bulk INTEGER NOT NULL
);
INSERT INTO "decisions" VALUES(1,1,1,0,0,'accepted','curator','2027-01-02T00:30:48Z','as in placed.csv','8c41ca206bd6a600','[{"id":"EX:0000281","label":"prepared dish","confidence":0.8,"evidence":"similar in meaning","child_id":"EX:0000282","child_label":"soup"}]','[]','',0);
INSERT INTO "decisions" VALUES(2,1,2,0,0,'comment','curator','2027-01-02T00:30:48Z','as in placed.csv','8c41ca206bd6a600','[]','[]','check the soup',0);
INSERT INTO "decisions" VALUES(3,2,3,1,0,'rejected','curator','2027-01-02T00:30:48Z','as in placed.csv','8c41ca206bd6a600','[]','[]','',0);
INSERT INTO "decisions" VALUES(4,3,4,0,0,'accepted','curator','2027-01-02T00:30:48Z','as in linked.csv','8c41ca206bd6a600','[{"id":"EX:0000008","label":"lemon","confidence":0.95,"evidence":"matches \"lemon\""}]','[]','',1);
INSERT INTO "decisions" VALUES(5,4,5,0,0,'rejected','curator','2027-01-02T00:30:48Z','all-MiniLM-L6-v2@15c0551c','8c41ca206bd6a600','[]','[{"id":"EX:0000161","label":"Cheddar","confidence":0.9,"evidence":"matches \"Cheddar\""}]','',0);
INSERT INTO "decisions" VALUES(6,5,6,0,0,'accepted','curator','2027-01-02T00:30:48Z','as in proposed.csv','8c41ca206bd6a600','[{"id":"EX:0000232","label":"tea","model":"mini"},{"label":"brewing","note":"not there yet"}]','[]','',0);
INSERT INTO "decisions" VALUES(7,6,7,0,0,'accepted','curator','2027-01-02T00:30:48Z','as in mapped.csv','8c41ca206bd6a600','[{"id":"S:1","label":"limes","predicate":"skos:closeMatch","iri":"https://example.org/s/1","status":"mapped"}]','[]','',0);
INSERT INTO "decisions" VALUES(8,7,8,0,0,'skipped','curator','2027-01-02T00:30:48Z','as in findings.csv','8c41ca206bd6a600','[]','[]','',0);
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    version INTEGER NOT NULL DEFAULT 0,
    subject TEXT NOT NULL, -- JSON, as are the next two.
    options TEXT NOT NULL,
    sheet_rows TEXT NOT NULL
);
INSERT INTO "items" VALUES(1,1,1,'{"text":"dumpling","id":"new:1","definition":"Filled dough.","synonyms":["knödel"],"status":"new","start":0,"context_start":0}','[{"id":"EX:0000281","label":"prepared dish","confidence":0.8,"evidence":"similar in meaning","child_id":"EX:0000282","child_label":"soup"}]','[0]');
INSERT INTO "items" VALUES(2,1,2,'{"text":"gyoza","id":"new:2","status":"new","start":0,"context_start":0}','[{"id":"new:1","label":"dumpling","confidence":0.9}]','[1]');
INSERT INTO "items" VALUES(3,2,1,'{"text":"lemons","doc":"d1","context":"Two lemons.","start":0,"context_start":0}','[{"id":"EX:0000008","label":"lemon","confidence":0.95,"evidence":"matches \"lemon\""}]','[0]');
INSERT INTO "items" VALUES(4,3,1,'{"text":"cheddar","id":"1","context":"We ate cheddar.","start":7,"context_start":0}','[{"id":"EX:0000161","label":"Cheddar","confidence":0.9,"evidence":"matches \"Cheddar\""}]','[0]');
INSERT INTO "items" VALUES(5,4,1,'{"text":"Tea is brewed.","id":"s1","doc":"10.1/1","start":0,"context_start":0}','[{"id":"EX:0000232","label":"tea","model":"mini"}]','[0]');
INSERT INTO "items" VALUES(6,5,1,'{"text":"lime","id":"EX:0000009","iri":"http://purl.obolibrary.org/obo/EX_0000009","start":0,"context_start":0}','[{"id":"S:1","label":"limes","predicate":"skos:closeMatch","iri":"https://example.org/s/1","status":"mapped"}]','[0]');
INSERT INTO "items" VALUES(7,6,1,'{"text":"pesto","id":"EX:0000265","status":"wrong parent","other_id":"EX:0000258","other_label":"sauce","start":0,"context_start":0}','[{"id":"EX:0000246"}]','[0]');
CREATE INDEX items_by_batch ON items (batch);
CREATE INDEX decisions_by_item ON decisions (item);
CREATE INDEX decisions_by_step ON decisions (step);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('batches',6);
INSERT INTO "sqlite_sequence" VALUES('items',7);
INSERT INTO "sqlite_sequence" VALUES('decisions',8);
COMMIT;
