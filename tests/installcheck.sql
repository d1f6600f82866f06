-- What `make installcheck` runs: enough to show that the library loads and works on this server.
CREATE EXTENSION bet_uid VERSION :'version';
CREATE TABLE bets (id bet_uid COLLATE "C" PRIMARY KEY DEFAULT gen_bet_uid('wp9dvdgp4wfqmxq4'));
INSERT INTO bets SELECT FROM generate_series(1, 1000);
INSERT INTO bets VALUES ('wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38');
SET enable_seqscan = off;
SET plpgsql.check_asserts = on;

DO $$
DECLARE
    query CONSTANT text := 'SELECT count(*) FROM bets WHERE bet_uid_service(id) = ''wp9dvdgp4wfqmxq4''
                                AND bet_uid_time(id) = ''2026-05-16 13:57:32.451+00''';
    result text;
BEGIN
    ASSERT gen_ulid() < gen_ulid() AND gen_ulid_v7() < gen_ulid_v7() AND gen_monotonic_ulid() < gen_monotonic_ulid();
    ASSERT NOT is_bet_uid(upper(gen_bet_uid('wp9dvdgp4wfqmxq4')));
    EXECUTE query INTO result;
    ASSERT result = '1';
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO result;
    ASSERT result ~ 'Index Cond';
END
$$;
SELECT 'bet_uid works on PostgreSQL ' || current_setting('server_version');
