from datetime import UTC, datetime, timedelta

import django
from django.db import IntegrityError, connection
from django.test.utils import CaptureQueriesContext

django.setup()


def main():
    from shop.models import Bet

    with CaptureQueriesContext(connection) as sent:
        bets = Bet.objects.bulk_create(Bet(stake=stake) for stake in range(50))
    assert sum("INSERT" in query["sql"] for query in sent) == 1
    bets.append(Bet.objects.create(stake=50))
    assert [Bet.objects.get(id=bet.id).stake for bet in bets] == list(range(51))

    recent = Bet.objects.filter(id__time__gt=datetime.now(UTC) - timedelta(hours=1))
    assert recent.count() == 51
    assert "Index Cond" in recent.explain()
    try:
        Bet.objects.create(id="bad", stake=1)
    except IntegrityError as error:
        assert "bet_uid_length_is_43" in str(error)
    else:
        raise AssertionError("a bad ID was booked")


main()
