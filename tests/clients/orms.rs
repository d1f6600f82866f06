//! Each ORM and code generator creates or reads the table as the page says, and books bets.

use crate::Project;

#[test]
fn django() {
    let project = Project::new();
    project.run("django-admin makemigrations shop; django-admin migrate; django-admin makemigrations --check");
    project.has_key("shop_bet", "bet_uid");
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
    project.has_key("bets", "bet_uid");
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
    let pushed = project.run(&kit("push --url $DATABASE_URL"));
    assert!(pushed.contains("No changes detected"), "{pushed}");
    project.has_key("bets", "bet_uid");
    project.run("tsx check_node.ts");
}

#[test]
fn prisma() {
    let project = Project::new();
    let db = &mut project.cluster.connect();
    project.run("cat header.prisma bets.prisma >schema.prisma; prisma generate");
    db.run(
        &project
            .run("prisma migrate diff --from-empty --to-schema-datamodel schema.prisma --script"),
    );
    // The "js" engine crashes on any table's CHECK, so it looks for drift before that is added.
    let pushed = project.run("prisma db push --skip-generate");
    assert!(pushed.contains("already in sync"), "{pushed}");
    db.run(&project.run("cat checked.sql"));
    project.has_key("bets", "text");
    project.run("tsx check_prisma.ts");
}

#[test]
fn prisma_turns_the_domain_into_text_and_sees_no_drift() {
    let project = Project::with_table();
    project.run("cp header.prisma schema.prisma; prisma db pull");
    let migration = project
        .run("prisma migrate diff --from-empty --to-schema-datamodel schema.prisma --script");
    assert!(migration.contains("\"id\" TEXT") && !migration.contains("CHECK"), "{migration}");
    let pushed = project.run("prisma db push --skip-generate");
    assert!(pushed.contains("already in sync"), "{pushed}");
}

#[test]
fn typeorm() {
    let project = Project::new();
    project.run("tsx check_typeorm.ts");
    project.has_key("bets", "text");
    let refusal =
        project.run("sed -i 's/\"text\"/\"bet_uid\"/' entity.ts; ! tsx check_typeorm.ts 2>&1");
    assert!(refusal.contains("DataTypeNotSupportedError"), "{refusal}");
}

#[test]
fn sequelize() {
    let project = Project::new();
    project.run("tsx check_sequelize.ts");
    project.has_key("bets", "bet_uid");
}

#[test]
fn rails() {
    let project = Project::new();
    project.run("ruby check_rails.rb");
    project.has_key("bets", "text");
}

#[test]
fn eloquent() {
    Project::new().run("./php check_eloquent.php");
}

#[test]
fn sqlc() {
    let project = Project::new();
    let generate = || {
        let code = project.run("sqlc generate; cat go/models.go go/*.sql.go");
        code.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let code = generate();
    assert!(code.contains("ID interface{} Parent interface{}"), "{code}");
    project.run("sed 's/^/        /' overrides.yaml >>sqlc.yaml");
    let code = generate();
    assert!(code.contains("ID string Parent *string"), "{code}");
    let has_time = |query: &str| {
        let signature = code.split(&format!(") {query}(")).nth(1).unwrap();
        signature.split_once(')').unwrap().0.ends_with("pgtype.Timestamptz")
    };
    assert!(has_time("Since") && !has_time("SinceWithNoCast"), "{code}");
}
