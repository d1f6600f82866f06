import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import pg from "pg";

const client = new pg.Client();
await client.connect();
const [insert, bet] = [readFileSync("book.sql", "utf8"), "wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38"];
await assert.rejects(client.query(insert.replace("::text", ""), [bet, 25]), /inconsistent types deduced/);
assert.equal((await client.query(insert, [bet, 25])).rowCount, 1);
assert.equal((await client.query(insert, [bet, 25])).rowCount, 0);
await client.end();
