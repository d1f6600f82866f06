import { PrismaPg } from "@prisma/adapter-pg";
import pg from "pg";
import { defineConfig } from "prisma/config";

// The adapter does not know the catalog's types "char" and name, so it is told that they are text.
const [CHAR, NAME, TEXT] = [18, 19, 25];
const pool = new pg.Pool({ allowExitOnIdle: true }).on("connect", (client) => {
  (client as unknown as pg.Client).connection.prependListener("rowDescription", ({ fields }) => {
    for (const field of fields) {
      if ([CHAR, NAME].includes(field.dataTypeID)) field.dataTypeID = TEXT;
    }
  });
});

// The "js" engine is in the npm package, while the native one is a download.
export default defineConfig({
  schema: "schema.prisma",
  engine: "js",
  experimental: { adapter: true },
  adapter: async () => new PrismaPg(pool),
});
