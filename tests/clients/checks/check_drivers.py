import asyncio
import uuid
from datetime import UTC, datetime, timedelta

import asyncpg
import psycopg
from ulid import ULID

RECENT = "SELECT id FROM bets WHERE bet_uid_time(id) > {}"
an_hour_ago = datetime.now(UTC) - timedelta(hours=1)


async def check_asyncpg():
    connection = await asyncpg.connect()
    insert = "INSERT INTO bets (stake) SELECT unnest($1::int[]) RETURNING id"
    ids = {row["id"] for row in await connection.fetch(insert, list(range(50)))}
    assert len(ids) == 50
    assert {row["id"] for row in await connection.fetch(RECENT.format("$1"), an_hour_ago)} == ids
    assert "Index Cond" in str([row[0] for row in await connection.fetch("EXPLAIN " + RECENT.format("$1"), an_hour_ago)])
    ulid = await connection.fetchval("SELECT gen_ulid()")
    assert isinstance(ulid, uuid.UUID)
    assert await connection.fetchval("SELECT ulid_time($1::uuid)", ulid) > an_hour_ago
    try:
        await connection.execute("INSERT INTO bets VALUES ($1, 1)", "bad")
    except asyncpg.CheckViolationError as error:
        assert error.constraint_name == "bet_uid_length_is_43"
    else:
        raise AssertionError("a bad ID was booked")
    await connection.close()


def check_psycopg():
    connection = psycopg.connect()
    insert = "INSERT INTO bets (stake) SELECT unnest(%s::int[]) RETURNING id"
    ids = [row[0] for row in connection.execute(insert, [[1, 2, 3]])]
    found = connection.execute("SELECT array_agg(id ORDER BY id)::text[] FROM bets WHERE id = ANY(%s)", [ids])
    assert found.fetchall() == [(ids,)]
    assert "Index Cond" in str(connection.execute("EXPLAIN " + RECENT.format("%s"), [an_hour_ago]).fetchall())

    theirs = ULID()
    [(ours, time, text, their_time)] = connection.execute(
        "SELECT id, ulid_time(id), ulid_to_text(id), ulid_time(%s) FROM gen_ulid() id", [str(theirs)]
    )
    assert (ULID.from_str(text).to_uuid(), ULID.from_str(text).datetime, theirs.datetime) == (ours, time, their_time)
    try:
        connection.execute("INSERT INTO bets VALUES (%s, 1)", [ids[0].upper()])
    except psycopg.errors.CheckViolation as error:
        assert error.diag.constraint_name == "bet_uid_has_no_uppercase"
    else:
        raise AssertionError("a bad ID was booked")
    connection.close()


asyncio.run(check_asyncpg())
check_psycopg()
