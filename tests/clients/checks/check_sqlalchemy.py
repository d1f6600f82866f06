from datetime import UTC, datetime, timedelta

from sqlalchemy import ARRAY, Text, cast, create_engine, event, func, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from ledger import Bet

engine = create_engine("postgresql+psycopg://")
sent: list[tuple] = []
event.listen(engine, "before_cursor_execute", lambda *call: sent.append(call[2:4]))

with Session(engine) as session:
    bets = list(session.scalars(insert(Bet).returning(Bet), [{"stake": stake} for stake in range(50)]))
    assert sum("INSERT" in sql for sql, _ in sent) == 1
    stored = dict(session.execute(select(Bet.id, Bet.stake)).all())
    assert {bet.id: bet.stake for bet in bets} == {key: stake for key, stake in stored.items() if stake >= 0}
    assert len(bets) == 50

    an_hour_ago = datetime.now(UTC) - timedelta(hours=1)
    recent = session.scalars(select(Bet).where(func.bet_uid_time(Bet.id) > an_hour_ago)).all()
    assert set(recent) == set(bets)
    sql, parameters = sent[-1]
    assert "Index Cond" in str(session.connection().exec_driver_sql(f"EXPLAIN {sql}", parameters).all())

    ids = session.scalar(select(cast(func.array_agg(Bet.id), ARRAY(Text))).where(Bet.stake == 0))
    assert ids == [bet.id for bet in bets if bet.stake == 0]
    try:
        session.add(Bet(id="bad", stake=1))
        session.flush()
    except IntegrityError as error:
        assert "bet_uid_length_is_43" in str(error)
    else:
        raise AssertionError("a bad ID was booked")
