"""The sample sites' text. All of it is made up."""


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.split("|")]


HEADLINES = {
    "Local": _lines("""Council votes to reopen the old harbour bridge | Police appeal for witnesses after
        market fire | New ferry timetable angers island commuters | School wins fight to keep its library"""),
    "Politics": _lines("""Minister promises inquiry into flood defences | Election turnout falls to a record
        low | Opposition attacks plan to raise port tax | Court blocks sale of public beach"""),
    "Business": _lines("""Shipyard adds jobs as orders return | Fish prices climb after a stormy winter |
        Bank to close its last branch in town | Wind farm deal lifts regional economy"""),
    "Sport": _lines("""Late goal sends harbour side to the cup final | Rowing club breaks its own channel
        record | Coach resigns after a season without wins | Marathon route moves inland this year"""),
    "Culture": _lines("""Film festival returns with open air screenings | Museum finds lost painting in its
        cellar | Opinion why the town needs its theatre | Weather brings early crowds to the coast"""),
}  # fmt: skip
NEWS = _lines("""The decision came late on Tuesday after a debate that lasted more than four hours. |
    Officials said the work would begin in the spring and take about two years. |
    Residents who spoke at the meeting were divided, and several said they had not been consulted. |
    A report published last month found that costs had risen by almost a third. |
    Critics argue that the money would be better spent on housing and schools. |
    It is the second time in a decade that the question has come before the region. |
    A spokesperson declined to comment while the review was under way. |
    Figures released on Monday suggest that the trend is likely to continue through the summer. |
    The government is expected to respond before the end of the year. |
    Supporters say that the change was long overdue, and point to its success elsewhere.""")  # fmt: skip

SHELVES = {
    "Mugs and cups": ["mug", "espresso cup", "tumbler"],
    "Teapots and jugs": ["teapot", "milk jug", "carafe"],
}
FINISHES = ["Slate", "Ochre", "Sea green", "Speckled"]
GOODS = _lines("""Thrown from stoneware and fired twice. | Safe in the dishwasher and the microwave. |
    Holds 350 ml and weighs 310 g. | Each piece is glazed on its own, so colours vary. |
    Ships within two days in plastic-free packaging. | Covered by our two-year warranty.""")  # fmt: skip
GUIDES = ["How to care for stoneware", "Why tea tastes better from a warm pot"]
ADVICE = _lines("""Clay remembers how it has been treated, and a little care goes a long way. |
    The first thing to know is that sudden changes of heat cause most cracks. |
    If you warm the pot before you fill it, the leaves will brew more evenly. |
    Many people assume that a stain is permanent, but a paste of baking soda will usually lift it. |
    Here is why this matters: a glaze is a thin layer of glass, and it wears like one. |
    In this guide we look at the habits that help, and the mistakes that are easy to avoid. |
    Over time the surface softens in a way that most owners come to like.""")  # fmt: skip

THREADS = _lines("""Why are my tomatoes splitting? | Best compost for a small balcony | Slugs ate
    everything again | Saving seed from tomatoes | Show us your spring beds | Is my rhubarb dead?""")  # fmt: skip
REPLIES = _lines("""I had the same problem last year and it turned out to be the watering. |
    Thanks, I will try that this weekend! | Has anyone else seen this? I am not sure what I did wrong. |
    I think you should wait a week before you give up on it. | Mine did that too, lol. |
    Could you post a photo? It is hard to tell otherwise. | Update: it worked, thank you all.""")  # fmt: skip

CHAPTERS = [
    "Tidewater documentation",
    "Installation",
    "Quickstart",
    "Configuration",
    "Stations",
    "API reference",
]
REFERENCE = _lines("""This function returns a list of predictions for the given station. |
    If the parameter is omitted, the default value from the configuration file is used. |
    An exception is raised when the argument is not a valid identifier. |
    The following example shows how to create a client and call the method. |
    See the reference for a description of each option. | Values are cached until the object is closed.""")  # fmt: skip

BOOKMARKS = {
    "Observing": _lines("""Star charts online | Variable star observers | Meteor shower calendar | Comet
        finder pages | Double star catalogue | Dark sky places | Lunar atlas | Eclipse resources"""),
    "Societies": _lines("""Northern astronomical society | Amateur telescope makers | Radio astronomy group |
        University observatory | Planetarium association | Junior stargazers club | Solar section"""),
    "Reference": _lines("""Glossary of astronomy | History of the telescope | Messier objects index |
        Other lists of links | Journals and newsletters | Software archive | Teaching resources"""),
}  # fmt: skip

OFFERS = {
    "Garden design": "Our designers plan a garden around the way you live, from first sketch to planting.",
    "Tree care": "Our certified team keeps your trees safe and healthy, with a free survey for new clients.",
    "Grounds maintenance": "We look after your business premises all year, on a plan that fits your budget.",
}
