-- name: Since :many
SELECT id FROM bets WHERE bet_uid_time(id) > $1::timestamptz;

-- name: SinceWithNoCast :many
SELECT id FROM bets WHERE bet_uid_time(id) > $1;
