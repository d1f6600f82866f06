require "active_record"
require "minitest/autorun"

ActiveRecord::Base.establish_connection(adapter: "postgresql", database: "postgres")
ActiveRecord::Migration.verbose = false

class Bet < ActiveRecord::Base
end

class RailsTest < Minitest::Test
  def dump_schema
    File.open("schema.rb", "w") { |file| ActiveRecord::SchemaDumper.dump(ActiveRecord::Base.connection, file) }
    File.read("schema.rb")
  end

  def test_the_recipe_survives_a_dump_of_the_schema
    load "migration.rb"
    dump_schema
    load "schema.rb"

    first = Bet.create!(stake: 1)
    assert_equal 1, Bet.find(first.id).stake
    later = Bet.connection.select_value("SELECT gen_bet_uid('a7h2k9m4p1r6t3v8', now() + interval '1 second')")
    newest = Bet.create!(id: later, stake: 2)
    assert_equal first, Bet.last
    assert_equal newest, Bet.order(Arel.sql("bet_uid_time(id) DESC")).first
    error = assert_raises(ActiveRecord::StatementInvalid) { Bet.create!(id: "bad") }
    assert_kind_of PG::CheckViolation, error.cause
  end

  def test_the_obvious_form_loses_the_collation_and_the_domain
    ActiveRecord::Migration.create_table(:obvious, id: :bet_uid, collation: "C") do |t|
      t.references :parent, type: :bet_uid, collation: "C"
    end
    assert_equal [nil, "C"], Bet.connection.columns(:obvious).map(&:collation)
    assert_match(/create_table "obvious", id: :text/, dump_schema)
  ensure
    ActiveRecord::Migration.drop_table :obvious
  end
end
