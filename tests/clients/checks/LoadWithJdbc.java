import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;

final class LoadWithJdbc {
    public static void main(String[] arguments) throws IOException, SQLException {
        String url = "jdbc:postgresql://127.0.0.1:" + System.getenv("PGPORT") + "/postgres?user=postgres";
        try (Connection db = DriverManager.getConnection(url);
                PreparedStatement file = db.prepareStatement(Files.readString(Path.of(arguments[0])))) {
            file.execute();
        }
    }
}
