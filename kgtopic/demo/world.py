"""An invented world. Each year its news is about other names, of the same kinds."""

from dataclasses import dataclass

YEARS = (2010, 2011, 2012)

SUPERCLASSES = {
    "MilitaryConflict": "Event",
    "MilitaryUnit": "Organisation",
    "NaturalEvent": "Event",
    "Volcano": "Place",
    "SportsTeam": "Organisation",
    "Athlete": "Person",
    "Band": "Organisation",
    "Film": "Work",
    "City": "Place",
}
# For the dump of each year, the classes of which it knows only the first years' news: how many.
YEARS_KNOWN = {2008: dict.fromkeys(SUPERCLASSES, 1), 2010: {"NaturalEvent": 2}, 2012: {}}
BROADER = {
    "Battles": "War",
    "Armed_forces": "War",
    "Storms": "Disasters",
    "Volcanoes": "Disasters",
    "Football_clubs": "Sports",
    "Runners": "Sports",
    "Bands": "Arts",
    "Films": "Arts",
    "Cities": "Places",
}


@dataclass(frozen=True)
class Family:
    """Entities of one kind: three for each year."""

    label: str
    class_: str
    category: str
    property: str
    description: str
    pattern: str
    names: str

    def titles(self, year: int) -> list[str]:
        """The entities in one year's news."""
        start = 3 * YEARS.index(year)
        return [self.pattern.format(name) for name in self.names.split()[start : start + 3]]


FAMILIES = (
    Family(
        "War",
        "MilitaryConflict",
        "Battles",
        "combatant",
        "a battle between armies",
        "{} (battle)",
        "Varnholt Iskadar Brelmont Torvash Quillon Dresnik Halvari Ostrume Pelgrave",
    ),
    Family(
        "War",
        "MilitaryUnit",
        "Armed_forces",
        "garrison",
        "a unit of the army",
        "{} (brigade)",
        "Korrin Maldrek Sevrano Ulthar Jorvane Tessik Borlane Nemrath Azvik",
    ),
    Family(
        "Disaster",
        "NaturalEvent",
        "Storms",
        "damage",
        "a storm that caused floods",
        "{} (cyclone)",
        "Marisel Tobrin Yevana Corlin Haldis Pemba Ondine Ruvik Selmara",
    ),
    Family(
        "Disaster",
        "Volcano",
        "Volcanoes",
        "eruptionYear",
        "an active volcano",
        "{} (volcano)",
        "Azhura Dornak Ilveth Bramora Senkai Tulvane Keravel Ombrith Faldune",
    ),
    Family(
        "Sport",
        "SportsTeam",
        "Football_clubs",
        "league",
        "a football club",
        "{} F.C.",
        "Eldwick Farnmouth Gorsley Harbeck Inglemoor Jesford Kelbrook Lunsdale Marwick",
    ),
    Family(
        "Sport",
        "Athlete",
        "Runners",
        "coach",
        "a runner and champion",
        "{}",
        "Okembe Rusvold Senatra Velmonte Wandrek Yarrowby Zubeki Arnesk Belvidor",
    ),
    Family(
        "Culture",
        "Band",
        "Bands",
        "recordLabel",
        "a rock band",
        "{} (band)",
        "Velvetine Glimmerin Noctara Paperine Saffrel Tindervale Umbrel Wrenna Zephyra",
    ),
    Family(
        "Culture",
        "Film",
        "Films",
        "director",
        "a drama film",
        "{} (film)",
        "Amarest Belisar Corvenne Dulcimar Estrava Fenwold Galdrin Hesperon Ivrane",
    ),
)
CITIES = ("Port Averil", "Zürnau", "New Calloway", "East Dunmarrow")
LABELS = ("War", "Disaster", "Sport", "Culture")

# Most posts say little but the name, as real ones do.
PLAIN_TEMPLATES = (
    "Everyone in {city} is talking about {name} {when}",
    "Latest on {name} {when}, from {city}",
    "Can't stop reading about {name} {when} #{tag}",
    "My cousin in {city} sent photos of {name} {when}",
    "{name} is all over the news {when}",
)
TELLING_TEMPLATES = {
    "War": "Troops move as fighting spreads around {name} near {city} {when}",
    "Disaster": "Families flee {city} as {name} brings damage {when}",
    "Sport": "What a win for {name} in {city} {when}",
    "Culture": "Critics in {city} praise {name} {when}",
}
TIMES = (
    "today",
    "tonight",
    "this morning",
    "this week",
    "again",
    "right now",
    "after lunch",
    "all day",
)

SETTINGS = """\
# The posts and dumps beside this file are synthetic.
posts = "posts.csv"

[topics.War]
categories = ["War"]
classes = ["dbo:MilitaryConflict"]

[topics.Disaster]
categories = ["Disasters"]
"""
