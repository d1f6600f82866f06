import assert from "node:assert/strict";
import { DataTypes, Sequelize } from "sequelize";
import { id } from "./attribute.js";

const db = new Sequelize(process.env.DATABASE_URL as string, { logging: false });
const options = { tableName: "bets", timestamps: false };
const Bet = db.define("Bet", { id, stake: DataTypes.INTEGER }, options);
await db.sync();

const booked = [await Bet.create({ stake: 1 }), ...(await Bet.bulkCreate([{ stake: 2 }, { stake: 3 }]))];
for (const bet of booked) {
  assert.equal((await Bet.findByPk(bet.get("id") as string))?.get("stake"), bet.get("stake"));
}
await assert.rejects(Bet.create({ id: "bad" }), /bet_uid_length_is_43/);

const Plain = db.define("Plain", { id: { type: id.type, primaryKey: true }, stake: DataTypes.INTEGER }, options);
await assert.rejects(Plain.create({ stake: 1 }), /null value in column "id"/);
await db.close();
