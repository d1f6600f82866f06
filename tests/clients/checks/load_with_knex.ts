import { readFileSync } from "node:fs";
import knex from "knex";

const db = knex({ client: "pg", connection: {} });
await db.raw(readFileSync(process.argv[2], "utf8"));
await db.destroy();
