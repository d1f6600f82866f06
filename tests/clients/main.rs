//! `docs/clients.md` with the real drivers and ORMs. `make test-clients` installs them.

#[allow(unused, reason = "the other tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

mod hint_plan;
mod loaders;
mod orms;
mod timescaledb;

use std::process::Command;

use support::*;
use tempfile::TempDir;

/// The code blocks of the page, by their language and file name.
const RECIPES: [&str; 10] = [
    "python shop/models.py",
    "python ledger.py",
    "ts schema.ts",
    "prisma bets.prisma",
    "sql checked.sql",
    "ts entity.ts",
    "ts attribute.ts",
    "ruby migration.rb",
    "php Bet.php",
    "yaml overrides.yaml",
];

/// A server, and a folder with the page's recipes beside our checks of them.
struct Project {
    cluster: Cluster,
    dir: TempDir,
}

impl Project {
    fn new() -> Self {
        let cluster = Cluster::on_loopback();
        cluster.connect().run("CREATE EXTENSION bet_uid");
        let dir = scratch();
        shell(
            &dir,
            "cp tests/clients/checks/* tests/lab/php tests/clients/package.json $DIR; cd $DIR; mkdir shop; touch shop/__init__.py; ln -s $BET_UID_CLIENTS/node_modules",
        );
        let page = Page::read("docs/clients.md");
        for block in RECIPES {
            std::fs::write(
                dir.path().join(block.split_once(' ').unwrap().1),
                page.blocks(block)[0],
            )
            .unwrap();
        }
        Self { cluster, dir }
    }

    fn with_table() -> Self {
        let project = Self::new();
        let table = format!(
            "CREATE TABLE bets (id bet_uid PRIMARY KEY DEFAULT gen_bet_uid('{SERVICE}'), stake int)"
        );
        project.cluster.connect().run(&table);
        project.add_old_bets("bets");
        project
    }

    fn add_old_bets(&self, table: &str) {
        self.cluster.connect().run(&format!(
            "INSERT INTO {table} (id, stake) SELECT gen_bet_uid('{SERVICE}', now() - n * interval '1 hour'), -1
             FROM generate_series(2, 20000) n; ANALYZE"
        ));
    }

    /// Checks the key that a tool has created: its type, its collation, and its use for a period.
    #[track_caller]
    fn has_key(&self, table: &str, key_type: &str) {
        self.add_old_bets(table);
        let db = &mut self.cluster.connect();
        let key = format!("SELECT pg_typeof(id), pg_collation_for(id) FROM {table} LIMIT 1");
        db.expect(&key, &format!("{key_type} | \"C\""));
        let recent =
            format!("SELECT * FROM {table} WHERE bet_uid_time(id) > now() - interval '1 hour'");
        let plan = db.run(&format!("EXPLAIN {recent}"));
        assert!(!plan.contains("Seq Scan"), "{plan}");
    }

    /// Runs a script in the folder, with no way to reach another server.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        let tools = std::env::var("BET_UID_CLIENTS").expect("run this through make test-clients");
        let path = format!(
            "{tools}/venv/bin:{tools}/node_modules/.bin:{}",
            std::env::var("PATH").unwrap()
        );
        let mut bash = Command::new("bash");
        bash.env_clear()
            .current_dir(&self.dir)
            .env("PATH", path)
            .env("HOME", self.dir.path())
            .env("TOOLS", tools)
            .env("BET_UID_PHP", std::env::var("BET_UID_PHP").unwrap());
        bash.env("PGHOST", "127.0.0.1").env("PGPORT", self.cluster.port().to_string());
        bash.envs([
            ("PGUSER", "postgres"),
            ("PGDATABASE", "postgres"),
            ("DJANGO_SETTINGS_MODULE", "settings"),
            ("PYTHONPATH", "."),
        ]);
        // Prisma must neither look for a newer version of itself nor download an engine.
        let address = format!("127.0.0.1:{}", self.cluster.port());
        bash.env("CHECKPOINT_DISABLE", "1")
            .env("PRISMA_ENGINES_MIRROR", format!("http://{address}"));
        bash.env("DATABASE_URL", format!("postgres://postgres@{address}/postgres"));
        run(bash.args(["-euc", script]))
    }
}

/// A server that has TimescaleDB and pg_hint_plan, with more lines of `postgresql.conf`.
fn server_with_extensions(settings: &str) -> Option<Cluster> {
    let Some(bin) = std::env::var_os("BET_UID_EXTENSIONS_BIN") else {
        missing("a server with TimescaleDB and pg_hint_plan");
        return None;
    };
    let cluster = Cluster::empty(bin.into()).initdb().configure(settings).start(&[]);
    cluster.connect().run("CREATE EXTENSION bet_uid");
    Some(cluster)
}

#[test]
fn the_recipes_and_checks_pass_their_linters_and_type_checkers() {
    Project::new().run(
        "ruff check --line-length 130 --select E,F,B,UP,I
         mypy --disallow-untyped-defs shop ledger.py; mypy *.py
         biome lint --error-on-warnings *.ts
         cat header.prisma bets.prisma >schema.prisma; prisma generate; tsc
         rubocop --lint --cache false *.rb
         ./php $BET_UID_PHP/usr/bin/phpcs --standard=PSR12 *.php",
    );
}

#[test]
fn asyncpg_and_psycopg() {
    Project::with_table().run("python check_drivers.py");
}

#[test]
fn node_postgres_books_a_bet_in_a_partitioned_table() {
    let project = Project::new();
    let recipe = Page::read("docs/retention.md").section("Bets");
    recipe.run(&project.cluster);
    let statements = recipe.statements();
    let book = statements
        .iter()
        .find_map(|statement| statement.sql.strip_prefix("PREPARE book AS "))
        .unwrap();
    std::fs::write(project.dir.path().join("book.sql"), book).unwrap();
    project.run("tsx check_retention.ts");
}

#[test]
fn jdbc() {
    let jar = unpacked_tool("usr/share/java/postgresql.jar").expect("the JDBC driver");
    Project::with_table().run(&format!(
        "javac -Xlint:all,-path -Werror -cp {jar} CheckJdbc.java; java -ea -cp .:{jar} CheckJdbc"
    ));
}

#[test]
fn rust_postgres() {
    let project = Project::with_table();
    let client = &mut project.cluster.connect().client;
    let refused = client.execute("INSERT INTO bets VALUES ($1)", &[&BET]).unwrap_err();
    assert!(refused.as_db_error().is_none(), "the driver itself refuses: {refused}");
    let insert = "INSERT INTO bets VALUES ($1::text) RETURNING id";
    assert_eq!(client.query_one(insert, &[&BET]).unwrap().get::<_, &str>(0), BET);
    let refused = client.execute(insert, &[&"bad"]).unwrap_err();
    assert_eq!(refused.as_db_error().unwrap().constraint(), Some("bet_uid_length_is_43"));
}
