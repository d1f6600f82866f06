import assert from "node:assert/strict";
import { PrismaPg } from "@prisma/adapter-pg";
import { PrismaClient } from "./generated/client.js";

const db = new PrismaClient({ adapter: new PrismaPg({}) });
const booked = await db.bets.createManyAndReturn({ data: [{ stake: 1 }, { stake: 2 }] });
assert.equal(booked.length, 2);
for (const bet of booked) {
  assert.deepEqual(await db.bets.findUnique({ where: { id: bet.id } }), bet);
}
await assert.rejects(db.bets.create({ data: { id: "bad", stake: 1 } }), /bets_id_check/);
await db.$disconnect();
