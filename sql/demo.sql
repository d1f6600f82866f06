-- What `make demo` shows. It is not part of the install script.
\set ON_ERROR_STOP on

\set QUIET on
\pset pager off
CREATE SCHEMA plpgsql;
CREATE EXTENSION pgcrypto SCHEMA plpgsql;
SET search_path = plpgsql;
\ir plpgsql_gen_ulid.sql
RESET search_path;
\set QUIET off
\set ECHO queries

\echo '\n== A ULID starts with the time, so new rows sort last.'
CREATE TABLE orders (id uuid PRIMARY KEY DEFAULT gen_ulid(), total numeric);
INSERT INTO orders (total) VALUES (25), (40), (15) RETURNING id, ulid_time(id), total;

\echo '\n== 100,000 rows with the usual PL/pgSQL function, and then with ours.'
CREATE TABLE old_orders (id uuid PRIMARY KEY DEFAULT plpgsql.gen_ulid(), total numeric);
\timing on
INSERT INTO old_orders (total) SELECT generate_series(1, 100000);
INSERT INTO orders (total) SELECT generate_series(1, 100000);
\timing off

\echo '\n== A bet UID is the ID of a service, a hyphen and a ULID.'
CREATE TABLE bets (id bet_uid COLLATE "C" PRIMARY KEY DEFAULT gen_bet_uid('wp9dvdgp4wfqmxq4'), stake numeric);
INSERT INTO bets (stake) SELECT n % 50 + 1 FROM generate_series(1, 100000) n;
INSERT INTO bets VALUES (gen_bet_uid('a7h2k9m4p1r6t3v8'), 500);
ANALYZE bets;

\echo '\n== The primary key finds the newest bets of all services.'
SELECT id, bet_uid_time(id), stake FROM bets ORDER BY bet_uid_time(id) DESC LIMIT 5;
EXPLAIN (COSTS OFF) SELECT * FROM bets ORDER BY bet_uid_time(id) DESC LIMIT 5;

\echo '\n== The column would refuse this ID, and bet_uid_inspect says why.'
SELECT jsonb_pretty(bet_uid_inspect('wp9dvdgp4wfqmxq4-01KRRH7XN3QQ5E69GN58WKJT38'));
