import assert from "node:assert/strict";
import { DataSource } from "typeorm";
import { Bet } from "./entity.js";

const db = await new DataSource({ type: "postgres", entities: [Bet], synchronize: true }).initialize();
const changes = async () => (await db.driver.createSchemaBuilder().log()).upQueries;
assert.deepEqual(await changes(), []);

const bets = db.getRepository(Bet);
const booked = await bets.save([{ stake: 1 }, { stake: 2 }]);
for (const bet of booked) {
  assert.equal((await bets.findOneByOrFail({ id: bet.id })).stake, bet.stake);
}
await assert.rejects(bets.insert({ id: "bad", stake: 1 }), { code: "23514" });

db.getMetadata(Bet).primaryColumns[0].default = () => "gen_bet_uid('wp9dvdgp4wfqmxq4'::text)";
assert.match((await changes())[0].query, /SET DEFAULT/);
await db.destroy();
