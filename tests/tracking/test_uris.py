import pytest

from raydax.tracking.uris import redact, scrub


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("postgresql://ann:s3cret@db:5432/runs", "postgresql://***@db:5432/runs"),
        ("https://t0ken@host/path", "https://***@host/path"),
        ("mysql+pymysql://ann:p@ss/w#r?d@db/runs", "mysql+pymysql://***@db/runs"),
        ("postgresql://db/runs?user=ann&password=s3cret", "postgresql://db/runs?***"),
        ("postgresql:///runs?password=s3@cret", "postgresql:///runs?***"),
        ("postgresql://db/runs?password=s3@cret", "postgresql://***@"),
        ("ann:s3cret@db/runs", "***@db/runs"),
        ("sqlite:////home/ann@lab/mlflow.db", "sqlite:////home/ann@lab/mlflow.db"),
        ("http://127.0.0.1:5000", "http://127.0.0.1:5000"),
    ],
)
def test_redact_hides_the_login_and_the_query(uri, shown):
    assert redact(uri) == shown


@pytest.mark.parametrize(
    ("uri", "text", "shown"),
    [
        ("http://ann:s3cret@h", "http://ann:s3cret@h/api failed", "http://***@h/api failed"),
        ("mysql://ann:s3%21cret@h/d", "cannot use 's3!cret'", "cannot use '***'"),
        ("mysql://ann:top@Secret@h/d", "no host secret@h", "no host ***@h"),
        ("mysql://h/d?password=s3cret&x=on", "s3cret is wrong on h", "*** is wrong on h"),
        ("sqlite:///a.db", "database is locked", "database is locked"),
    ],
)
def test_scrub_hides_credentials_as_libraries_quote_them(uri, text, shown):
    assert scrub(text, uri) == shown
