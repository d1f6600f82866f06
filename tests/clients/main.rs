//! `docs/clients.md` with the real drivers and ORMs. `make test-clients` installs them.

mod loaders;

#[allow(unused, reason = "the other tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use support::*;
use tempfile::TempDir;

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
            "cp tests/clients/checks/* tests/clients/package.json $DIR; cd $DIR; mkdir shop; touch shop/__init__.py; ln -s $BET_UID_CLIENTS/node_modules",
        );
        let page = Page::read("docs/clients.md");
        for block in
            ["python shop/models.py", "python ledger.py", "python booking.py", "ts schema.ts"]
        {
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

    fn has_collation_c(&self, table: &str) {
        let query = format!("SELECT pg_typeof(id), pg_collation_for(id) FROM {table} LIMIT 1");
        self.cluster.connect().expect(&query, "bet_uid | \"C\"");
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
            .env("TOOLS", tools);
        bash.env("PGHOST", "127.0.0.1").env("PGPORT", self.cluster.port().to_string());
        bash.envs([
            ("PGUSER", "postgres"),
            ("PGDATABASE", "postgres"),
            ("DJANGO_SETTINGS_MODULE", "settings"),
            ("PYTHONPATH", "."),
        ]);
        run(bash.args(["-euc", script]))
    }
}

#[test]
fn the_recipes_and_checks_pass_their_linters_and_type_checkers() {
    Project::new().run(
        "ruff check --line-length 130 --select E,F,B,UP,I
         mypy --disallow-untyped-defs shop ledger.py booking.py; mypy *.py
         biome lint --error-on-warnings *.ts
         tsc --noEmit --strict --skipLibCheck --module nodenext --target es2022 --types node *.ts",
    );
}

#[test]
fn django() {
    let project = Project::new();
    project.run("django-admin makemigrations shop; django-admin migrate; django-admin makemigrations --check");
    project.add_old_bets("shop_bet");
    project.has_collation_c("shop_bet");
    project.run("python check_django.py");
}

#[test]
fn sqlalchemy_with_alembic() {
    let project = Project::new();
    project.run(
        "alembic init migrations; cp alembic_env.py migrations/env.py
         sed -i 's/^import sqlalchemy.*/&\\nimport ledger/' migrations/script.py.mako
         alembic revision --autogenerate; alembic upgrade head; alembic check",
    );
    project.add_old_bets("bets");
    project.has_collation_c("bets");
    project.run("python check_sqlalchemy.py");
}

#[test]
fn drizzle_node_postgres_and_zod() {
    let project = Project::new();
    let kit = |command| format!("drizzle-kit {command} --dialect postgresql --schema schema.ts");
    project.run(&kit("generate"));
    project
        .cluster
        .connect()
        .run(&project.run("sed 's/\"bet_uid\"/& COLLATE \"C\"/' drizzle/*.sql"));
    assert!(project.run(&kit("generate")).contains("No schema changes"));
    let pushed = project.run(&kit("push --url postgres://postgres@$PGHOST:$PGPORT/postgres"));
    assert!(pushed.contains("No changes detected"), "{pushed}");
    project.add_old_bets("bets");
    project.has_collation_c("bets");
    project.run("tsx check_node.ts");
}

#[test]
fn asyncpg_and_psycopg() {
    Project::with_table().run("python check_drivers.py");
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
