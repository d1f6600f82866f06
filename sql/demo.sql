-- What `make demo` shows. It is not part of the install script.
\set ON_ERROR_STOP on
\set ECHO queries
\pset pager off

CREATE TABLE bets (
    id    bet_uid COLLATE "C" PRIMARY KEY DEFAULT gen_bet_uid('wp9dvdgp4wfqmxq4'),
    stake numeric NOT NULL
);

\timing on
INSERT INTO bets (stake) SELECT n % 50 + 1 FROM generate_series(1, 100000) n;
\timing off
INSERT INTO bets SELECT gen_bet_uid('a7h2k9m4p1r6t3v8'), 500 FROM pg_sleep(0.01);
ANALYZE bets;

\echo 'The newest bets of both services, and the plan that finds them:'
SELECT id, bet_uid_time(id), stake FROM bets ORDER BY bet_uid_time(id) DESC LIMIT 5;
EXPLAIN (COSTS OFF) SELECT * FROM bets ORDER BY bet_uid_time(id) DESC LIMIT 5;

\echo 'An ID with an uppercase ULID is refused:'
\set ON_ERROR_STOP off
INSERT INTO bets VALUES ('wp9dvdgp4wfqmxq4-01KRRH7XN3QQ5E69GN58WKJT38', 10);
\set ON_ERROR_STOP on

SELECT jsonb_pretty(bet_uid_inspect('wp9dvdgp4wfqmxq4-01KRRH7XN3QQ5E69GN58WKJT38'));
