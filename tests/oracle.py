"""A graph as plain sets, with slow and plain versions of every formula."""

import random
from collections import Counter
from dataclasses import dataclass, field
from math import sqrt
from urllib.parse import quote

R = "http://dbpedia.org/resource/"
C = R + "Category:"
ONT = "http://dbpedia.org/ontology/"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
COMMENT = "http://www.w3.org/2000/01/rdf-schema#comment"
SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
SUBJECT = "http://purl.org/dc/terms/subject"
BROADER = "http://www.w3.org/2004/02/skos/core#broader"
REDIRECT = ONT + "wikiPageRedirects"


def line(subject, predicate, object_):
    return f"<{subject}> <{predicate}> {object_ if object_[0] == chr(34) else f'<{object_}>'} .\n"


def labelled(*titles):
    return "".join(line(R + title, LABEL, f'"{title.replace("_", " ")}"@en') for title in titles)


def as_in_3_7(iri):
    return R + quote(iri.removeprefix(R), safe="/:,&*") if iri.startswith(R) else iri


@dataclass
class Graph:
    triples: set = field(default_factory=set)

    @classmethod
    def random(cls, seed, size=40):
        """With cycles of categories, redirects, intermediate nodes and awkward titles."""
        chance = random.Random(seed)
        titles = [
            f"Thing{n}{chance.choice(['', '', '_(film)', '_Zürich', '/DC', '_C++'])}"
            for n in range(size)
        ]
        categories = [f"{C}Group{n}{'_(é)' * (n % 5 == 4)}" for n in range(12)]
        classes = [f"{ONT}Class{n}" for n in range(8)]
        triples = {(R + titles[0], SUBJECT, categories[0]), (R + titles[1], TYPE, classes[0])}
        triples |= {(classes[n], SUBCLASS, chance.choice(classes[:n])) for n in range(1, 8)}
        triples |= {
            (chance.choice(categories), BROADER, chance.choice(categories)) for _ in range(14)
        }
        for title in [*titles, "Old_name", "Thing0__1"]:
            page = R + title
            triples.add((page, LABEL, f'"{title.replace("_", " ")}"@en'))
            triples |= {(page, SUBJECT, c) for c in chance.sample(categories, chance.randrange(4))}
            triples |= {(page, TYPE, c) for c in chance.sample(classes, chance.randrange(3))}
            for n in chance.sample(range(6), chance.randrange(4)):
                triples.add(
                    (page, f"{ONT}property{n}", chance.choice(['"7"', R + chance.choice(titles)]))
                )
            if chance.random() < 0.5:
                triples |= {
                    (page, COMMENT, f'"It is \\"number\\" {len(triples)}."@en'),
                    (page, ONT + "wikiPageID", '"1"'),
                }
        return cls(triples | {(R + "Old_name", REDIRECT, R + titles[0])})

    def text(self, spelling=lambda iri: iri):
        return "".join(line(*map(spelling, triple)) for triple in sorted(self.triples))

    def objects(self, subject, predicate):
        return {o for s, p, o in self.triples if (s, p) == (subject, predicate)}

    def entities(self):
        pages = {s for s, _, _ in self.triples if s.startswith(R) and not s.startswith(C)}
        return {page for page in pages if "__" not in page and not self.objects(page, REDIRECT)}

    def features(self, view, entity):
        if view == "Cls":
            classes = self.objects(entity, TYPE)
            while more := {p for c in classes for p in self.objects(c, SUBCLASS)} - classes:
                classes |= more
            return classes
        if view == "Prop":
            return {p for s, p, _ in self.triples if s == entity and "wikiPage" not in p}
        return {entity} if view == "Res" else self.objects(entity, SUBJECT)

    def weights(self, categories, classes=(), depth=2):
        """Every weight above 0, by (view, feature); `Res` for all entities."""
        inside, entities = set(categories), self.entities()
        for _ in range(depth):
            inside |= {s for s, p, o in self.triples if p == BROADER and o in inside}
        has = {v: {e: self.features(v, e) for e in entities} for v in ("Cls", "Cat", "Prop")}
        topic = {e for e in entities if has["Cat"][e] & inside or has["Cls"][e] & set(classes)}
        weights = {}
        for view in ("Cls", "Prop"):
            for feature in set().union(*has[view].values()):
                having = {e for e in entities if feature in has[view][e]}
                weights[view, feature] = len(having & topic) / len(having)
        for feature in {term for triple in self.triples for term in triple if term.startswith(C)}:
            parents = self.objects(feature, BROADER)
            near = {c for c in inside if c == feature or self.objects(c, BROADER) & parents}
            weights["Cat", feature] = sum(bool(has["Cat"][e] & near) for e in entities) / len(topic)
        for entity in entities:
            sharing = sum(bool(has["Cat"][e] & has["Cat"][entity]) for e in entities)
            weights["Res", entity] = sharing / sum(map(bool, has["Cat"].values()))
        return {key: weight for key, weight in weights.items() if weight}

    def smoothed(self, view, entities, vocabulary, weights=None):
        """Equation 1 for one post."""
        uses = Counter(f for entity in set(entities) for f in self.features(view, entity))
        total = len(vocabulary) + sum(uses[f] for f in vocabulary)
        return [
            (uses[f] + 1) / total * (1 if weights is None else sqrt(weights.get((view, f), 0)))
            for f in vocabulary
        ]
