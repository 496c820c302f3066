-- What the later steps fill in.
ALTER TABLE events ADD COLUMN name VARCHAR;  -- that the client asked for
ALTER TABLE events ADD COLUMN domain INTEGER;
ALTER TABLE events ADD COLUMN is_confirmed BOOLEAN DEFAULT false;  -- it really went to that domain
CREATE TABLE answers (source INTEGER, time DOUBLE, domain INTEGER, name VARCHAR, address INTEGER);
CREATE TABLE resolvers (id INTEGER);
