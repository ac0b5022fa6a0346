"""Search and resolve by name, in several scripts and under several database locales."""

# ruff: noqa: RUF001

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geogenius
from tests.support.release_builder import ReleaseBuilder

NAMES = [
    *("Москва", "Омск", "Орёл", "Австралия", "Αθήνα", "Άγιος Νικόλαος", "İstanbul", "Diyarbakır", "Łódź", "Gießen"),
    *(
        "Đà Nẵng",
        "東京都渋谷区",
        "東京都新宿区",
        "京都府",
        "ガーナ",
        "서울특별시",
        "กรุงเทพมหานคร",
        "الْقَاهِرَة",
        "יְרוּשָׁלַיִם",
    ),
    *("दिल्ली", "თბილისი", "Saint-Étienne", "L’Aquila", "Royal Borough of Kensington and Chelsea", "Chelan", "Bedford"),
    *("Coos", "Crook", "Austin", "Nigeria", "Clay County", "Springfield", "Census Tract 95012", "Port Washington"),
    *("O'Brien", "Prince George's", "Prince George", "Kauaʻi", "Ṣanʿāʾ", "Block 1.01"),
    *["Cook"] * 3,
    *["Washington"] * 31,
    *["Lincoln County"] * 60,
]
LOCALE_OPTIONS = {
    "default": "",
    "c": "LOCALE 'C'",
    "turkish": "LOCALE 'C' LOCALE_PROVIDER icu ICU_LOCALE 'tr'",
}


@pytest.fixture(scope="module", params=LOCALE_OPTIONS)
def reader(request, server, tmp_path_factory):
    database = f"search_{request.param}"
    directory = tmp_path_factory.mktemp(database)
    with psycopg.connect(server.get_url(), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {database} TEMPLATE template0 ENCODING 'UTF8' {LOCALE_OPTIONS[request.param]}")
    with geogenius.connect(server.get_url(database), migrate=True) as catalog, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEOGENIUS_CACHE_DIR", str(directory / "cache"))
        patch.setenv("GEOGENIUS_WORK_DIR", str(directory / "work"))
        builder = ReleaseBuilder(catalog, directory)
        rows = "".join(f"z{index},{name}\n" for index, name in enumerate(NAMES))
        builder.import_release(builder.build_source(f"code,name\n{rows}", "csv"))
        yield catalog.reader()


def get_names(matches):
    return [match.name for match in matches]


def test_exact_match_ignores_case_accents_and_punctuation(reader):
    names_by_query = {
        "москва": "Москва",
        "ОРЕЛ": "Орёл",
        "ΑΘΗΝΑ": "Αθήνα",
        "αγιοσ νικολαοσ": "Άγιος Νικόλαος",
        "istanbul": "İstanbul",
        "DIYARBAKIR": "Diyarbakır",
        "lodz": "Łódź",
        "GIESSEN": "Gießen",
        "da nang": "Đà Nẵng",
        "ｶﾞｰﾅ": "ガーナ",
        "القاهرة": "الْقَاهِرَة",
        "ירושלים": "יְרוּשָׁלַיִם",
        "თბილისი".upper(): "თბილისი",
        "saint\u00a0e\u0301tienne": "Saint-Étienne",
        "l'aquila": "L’Aquila",
    }
    for query, name in names_by_query.items():
        assert [match.name for match in reader.search_areas(query) if match.score == 1] == [name], query


def test_marks_that_are_part_of_the_spelling_are_kept(reader):
    assert all(match.score < 1 for query in ("カーナ", "दल्ल") for match in reader.search_areas(query))


def test_search_finds_words_parts_and_misspellings(reader):
    names_by_query = {
        "Chelsea": ["Royal Borough of Kensington and Chelsea", "Chelan"],
        "kens": ["Royal Borough of Kensington and Chelsea"],
        "ford": ["Bedford"],
        "渋谷区": ["東京都渋谷区"],
        "渋谷": ["東京都渋谷区"],
        "宿": ["東京都新宿区"],
        "京都": ["京都府", "東京都新宿区", "東京都渋谷区"],
        "서울": ["서울특별시"],
        "เทพ": ["กรุงเทพมหานคร"],
        "νικολαος": ["Άγιος Νικόλαος"],
        "масква": ["Москва"],
        "大阪": [],
    }
    assert {query: get_names(reader.search_areas(query)) for query in names_by_query} == names_by_query


@given(st.sampled_from(sorted(set(NAMES))), st.data())
def test_search_finds_any_three_or_more_letters_of_a_word(reader, name, data):
    words = reader.db.call_function("normalize_name", name).split()
    word = data.draw(st.sampled_from([word for word in words if len(word) >= 3]))
    start_index = data.draw(st.integers(0, len(word) - 3))
    part = word[start_index : data.draw(st.integers(start_index + 3, len(word)))]
    assert name in get_names(reader.search_areas(part, limit=None))


def test_resolve_returns_all_exact_matches_or_else_all_strong_ones(reader):
    names_by_query = {
        "washington": ["Washington"] * 31,
        "Cook": ["Cook"] * 3,
        "Lincoln": ["Lincoln County"] * 60,
        "Chelsea": ["Royal Borough of Kensington and Chelsea"],
        "Sprngfield": ["Springfield"],
        "County Clay": ["Clay County"],
        "Obrien": ["O'Brien"],
        "Prince Georges": ["Prince George's"],
        "Kauai": ["Kauaʻi"],
        "Sana": ["Ṣanʿāʾ"],
        "Block 101": [],
        "Austria": [],
        "Австрия": [],
        "Niger": [],
        "Clark County": [],
        "Census Tract 95011": [],
        "京都": [],
    }
    assert {query: get_names(reader.resolve({"name": query})) for query in names_by_query} == names_by_query
