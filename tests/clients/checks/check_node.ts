import assert from "node:assert/strict";
import { sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import pg from "pg";
import { decodeTime, ulid } from "ulid";
import { z } from "zod";
import { bets } from "./schema.js";

const client = new pg.Client();
await client.connect();
const db = drizzle(client);

const stakes = Array.from({ length: 50 }, (_, stake) => ({ stake }));
const booked = await db.insert(bets).values(stakes).returning();
const recent = db.select().from(bets).where(sql`bet_uid_time(${bets.id}) > ${new Date(Date.now() - 3_600_000)}`);
assert.equal(booked.length, 50);
assert.deepEqual(new Set(await recent), new Set(booked));
assert.match(JSON.stringify((await db.execute(sql`EXPLAIN ${recent.getSQL()}`)).rows), /Index Cond/);
await assert.rejects(
  db.insert(bets).values({ id: "bad", stake: 1 }),
  (error: Error) => (error.cause as pg.DatabaseError).constraint === "bet_uid_length_is_43",
);

const ids = booked.map((bet) => bet.id);
const found = await client.query("SELECT array_agg(id ORDER BY id)::text[] AS ids FROM bets WHERE id = ANY($1)", [ids]);
assert.deepEqual(found.rows, [{ ids }]);
await assert.rejects(client.query("INSERT INTO bets VALUES ($1, 1)", ["bad"]), { constraint: "bet_uid_length_is_43" });

const theirs = ulid();
const times = await client.query("SELECT bet_uid_time($1) AS ours, ulid_time($2) AS theirs", [ids[0], theirs]);
assert.deepEqual(times.rows, [{ ours: new Date(decodeTime(ids[0].slice(17))), theirs: new Date(decodeTime(theirs)) }]);

const made = await client.query("SELECT gen_ulid_v7() AS v7, gen_ulid(now()) AS ulid FROM generate_series(1, 100000)");
const [version7, anyVersion] = [z.uuidv7(), z.uuid()];
assert(made.rows.every((row) => version7.safeParse(row.v7).success));
// A ULID passes only if its random bits happen to spell one of 8 versions in 16, and 1 variant in 4.
const refused = made.rows.filter((row) => !anyVersion.safeParse(row.ulid).success).length / made.rows.length;
assert(Math.abs(refused - 7 / 8) < 0.01, `zod refused ${refused}`);
await client.end();
