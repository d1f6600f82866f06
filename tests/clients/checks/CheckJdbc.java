import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.postgresql.util.PSQLException;

final class CheckJdbc {
    private static List<Object> column(Connection db, String sql, Object... values) throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql)) {
            for (int index = 0; index < values.length; index++) {
                statement.setObject(index + 1, values[index]);
            }
            List<Object> found = new ArrayList<>();
            for (ResultSet rows = statement.executeQuery(); rows.next(); ) {
                found.add(rows.getObject(1));
            }
            return found;
        }
    }

    private static PSQLException refusal(Connection db, String sql, Object value) throws SQLException {
        try {
            column(db, sql, value);
        } catch (PSQLException error) {
            return error;
        }
        throw new AssertionError(sql);
    }

    public static void main(String[] arguments) throws SQLException {
        String url = "jdbc:postgresql://127.0.0.1:" + System.getenv("PGPORT") + "/postgres?user=postgres";
        try (Connection db = DriverManager.getConnection(url)) {
            List<Object> ids = column(db, "INSERT INTO bets (stake) SELECT unnest(?) RETURNING id", new int[] {1, 2, 3});
            String recent = "SELECT id FROM bets WHERE bet_uid_time(id) > ? ORDER BY stake";
            OffsetDateTime anHourAgo = OffsetDateTime.now().minusHours(1);
            assert ids.size() == 3 && column(db, recent, anHourAgo).equals(ids);
            assert column(db, "EXPLAIN " + recent, anHourAgo).toString().contains("Index Cond");

            UUID ulid = (UUID) column(db, "SELECT gen_ulid()").get(0);
            assert column(db, "SELECT gen_ulid() > ?", ulid).equals(List.of(true));
            assert refusal(db, "SELECT gen_ulid() > ?", ulid.toString()).getSQLState().equals("42883");
            assert refusal(db, "INSERT INTO bets VALUES (?, 1) RETURNING id", "bad")
                    .getServerErrorMessage().getConstraint().equals("bet_uid_length_is_43");
        }
    }
}
