"""Redmine (GPL-2.0-or-later), a project tracker. Installs Debian's packages with apt-get."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from scripts.generated import bodies, serving
from scripts.generated.cache import Page
from scripts.generated.filler import Filler

ROOT = Path("/usr/share/redmine")
LANGUAGES = ("en", "ja", "fr")
SEED = """
Redmine::DefaultData::Loader.load("en") if Redmine::DefaultData::Loader.no_data?
ActionMailer::Base.perform_deliveries = false
Setting.notified_events = []
Setting.text_formatting = "markdown"
JSON.parse(File.read(ARGV[0])).each do |plan|
  project = Project.create!(name: plan["name"], identifier: plan["identifier"], is_public: true)
  users = plan["users"].map { |fields| User.create!(fields.merge("last_login_on" => Time.now)) }
  users.each { |user| Member.create!(project: project, user: user, roles: [Role.givable.sample]) }
  plan["wiki"].each do |title, text|
    page = WikiPage.new(wiki: project.reload.wiki, title: title)
    page.save_with_content(WikiContent.new(text: text, author: users.sample))
  end
  plan["news"].each { |fields| News.create!(fields.merge(project: project, author: users.sample)) }
  plan["issues"].each do |subject, texts|
    issue = Issue.create!(project: project, tracker: Tracker.first, author: users.sample,
                          subject: subject, description: texts.shift)
    texts.each { |text| Journal.create!(journalized: issue, user: users.sample, notes: text) }
  end
end
"""


def pages(folder: Path) -> Iterator[Page]:
    serving.apt_install("redmine", "redmine-sqlite", "ruby-webrick")
    home, port = serving.emptied(folder / "site"), serving.free_port()
    env = {
        "RAILS_ENV": "production",
        "DATABASE_URL": f"sqlite3:{home}/site.db",
        "SCHEMA": str(home / "schema.rb"),
    }
    plans = serving.write(home / "plans.json", json.dumps([_plan(language) for language in LANGUAGES]))
    serving.run("bin/rake", "db:migrate", cwd=ROOT, env=env)
    serving.run("bin/rails", "runner", serving.write(home / "seed.rb", SEED), plans, cwd=ROOT, env=env)
    # Debian's Gemfile names no web server, so Ruby is told where WEBrick is.
    env["RUBYLIB"] = serving.run(
        "ruby", "-e", "print Gem::Specification.find_by_name('webrick').full_require_paths[0]"
    )
    command = (ROOT / "bin/rails", "server", "-u", "webrick", "-b", serving.LOOPBACK, "-p", str(port))
    with serving.server(*command, "--pid", home / "server.pid", port=port, cwd=home, env=env):
        for language in LANGUAGES:
            visitor = serving.Visitor(f"redmine-{language}", port, language)
            project = f"/projects/{_plan(language)['identifier']}"
            wiki = visitor.links(f"{project}/wiki/index", r"/wiki/(?!index|date_index)[^.]+$")
            yield from visitor.pages("wiki", "wiki#show", wiki[:4])
            yield from visitor.pages("profile", "users#show", visitor.links(project, r"/users/\d+$"))
            yield from visitor.pages(
                "forum", "issues#show", visitor.links(f"{project}/issues", r"/issues/\d+$")[:2]
            )
            yield from visitor.pages(
                "article", "news#show", visitor.links(f"{project}/news", r"/news/\d+$")[:2]
            )
            yield from visitor.pages(
                "listing", "index", [f"{project}/{name}" for name in ("issues", "news", "activity")]
            )
            yield from visitor.pages("search", "search#index", [f"{project}/search?q=de"])
            views = ("issues/gantt", "issues/calendar", "issues/report", "time_entries/report")
            yield from visitor.pages("other", "report", [f"{project}/{view}" for view in views])
            yield from visitor.pages("login", "account#login", ["/login"])
            yield from visitor.pages("registration", "account#register", ["/account/register"])


def _plan(language: str) -> dict[str, object]:
    filler = Filler(f"redmine-{language}", language)
    titles = filler.tags(8)
    return {
        "identifier": filler.slug(2),
        "name": filler.title(2),
        "users": [
            {
                "login": filler.slug(2),
                "firstname": filler.fake.first_name(),
                "lastname": filler.fake.last_name(),
                "mail": f"{filler.slug(2)}@mail.example",
            }
            for _ in range(4)
        ],
        "wiki": {title: bodies.wiki_page(filler, bodies.MARKDOWN, titles) for title in titles},
        "news": [
            {"title": filler.title(4)[:60], "description": bodies.MARKDOWN.paragraphs(filler.paragraphs(3))}
            for _ in range(5)
        ],
        "issues": {filler.title(): filler.paragraphs(filler.rng.randint(2, 6)) for _ in range(10)},
    }
