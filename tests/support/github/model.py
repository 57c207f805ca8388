"""One repository as GitHub would describe it. Commits live in a bare repository, the rest in `state`:

  prs       {number: {GraphQL fields that override the defaults, "fork": owner, "comments",
             "asked": [logins whose review is requested], "timeline": [events],
             "reviews": [{"event", "body", "by", "write" (false: no write access)}],
             "threads": [{"path", "line", "resolved", "comments": [{"body", "by", "write"}]}]}}
  settings  {GraphQL fields of the repository that override the defaults}
  checks    {commit: [{"name", "conclusion" (null while it runs), "workflow", "run", "id", "log",
             "file" (tells apart workflows of one name)}]}
  suites    {commit: [{"workflow", "run", "status", "conclusion"}]}, beside those that the checks imply
  statuses  {commit: [{"context", "state", "description", "created_at"}]}, oldest first
"""
import re
import subprocess
import time
from urllib.parse import parse_qs

from queries import connection

REPO, VIEWER = "acme/widgets", "operator"
MOVED = "Head branch was modified. Review and try the merge again."


class Refused(Exception):
    def __init__(self, message, status=422, detail=None):
        self.message, self.status, self.detail = message, status, detail


def sized(body):
    if len(body) > 65536:
        raise Refused("Validation Failed", detail="Body is too long (maximum is 65536 characters)")
    return body


def suite(of):
    run = of.get("run", 1)
    workflow = {"name": of.get("workflow", "CI"), "databaseId": of.get("file", 1)}
    return {"databaseId": run, "app": {"slug": "github-actions"},
            "status": of.get("status", "COMPLETED" if of.get("conclusion") else "IN_PROGRESS"),
            "conclusion": of.get("conclusion"),
            "workflowRun": {"databaseId": run, "event": "pull_request", "workflow": workflow,
                            "url": f"https://github.com/{REPO}/actions/runs/{run}"}}


def reviews(stored, number):
    states = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
    return [{"id": f"PRR_{i}", "state": states.get(it["event"], it["event"]), "body": it.get("body", ""),
             "url": f"https://github.com/{REPO}/pull/{number}#pullrequestreview-{i}",
             "submittedAt": f"2026-01-01T00:{i // 60:02}:{i % 60:02}Z", "author": {"login": it.get("by", VIEWER)},
             "authorCanPushToRepository": it.get("write", True)} for i, it in enumerate(stored.get("reviews", []))]


def threads(stored):
    def comment(name, it):
        return {"id": name, "state": "SUBMITTED", "body": it["body"], "author": {"login": it["by"]},
                "pullRequestReview": {"authorCanPushToRepository": it.get("write", True)}}
    return [{"isResolved": thread.get("resolved", False), "path": thread["path"], "line": thread.get("line"),
             "comments": connection([comment(f"PRRC_{i}_{j}", it) for j, it in enumerate(thread["comments"])])}
            for i, thread in enumerate(stored.get("threads", []))]


class Model:
    def __init__(self, origin, state):
        self.origin, self.state, self.refs = origin, state, None
        self.root = {"repository": self.repository, "viewer": {"login": VIEWER},
                     "enqueuePullRequest": self.enqueue, "updatePullRequestBranch": self.update_by_query}

    def git(self, *args):
        done = subprocess.run(["git", "-C", self.origin, *args], capture_output=True, text=True)
        if args[0] in ("update-ref", "symbolic-ref"):
            self.refs = None
        return done.stdout.strip() if done.returncode == 0 else None

    def rev(self, name):
        if self.refs is None:
            listed = self.git("for-each-ref", "--format=%(refname) %(objectname)")
            self.refs = dict(line.split() for line in listed.splitlines())
        if name.startswith("refs/") or name in self.refs.values():
            return self.refs.get(name, None if name.startswith("refs/") else name)
        return self.git("rev-parse", "--verify", "--quiet", name + "^{commit}")

    def commit(self, oid):
        if not self.rev(oid):
            return None
        checks = self.state["checks"].get(oid, [])
        contexts = [{"__typename": "CheckRun", "databaseId": check.get("id", i + 1), "name": check["name"],
                     "status": suite(check)["status"], "conclusion": check.get("conclusion"),
                     "detailsUrl": f"https://github.com/{REPO}/runs/{check.get('id', i + 1)}",
                     "checkSuite": suite(check)} for i, check in enumerate(checks)]
        latest = {status["context"]: status for status in self.state["statuses"].get(oid, [])}
        contexts += [{"__typename": "StatusContext", "context": name, "state": status["state"].upper(),
                      "targetUrl": status.get("target_url"), "description": status.get("description"),
                      "createdAt": status.get("created_at")}
                     for name, status in latest.items()]
        # A workflow run is unfinished while any of its jobs is.
        jobs = sorted(checks, key=lambda check: not check.get("conclusion"))
        suites = {(of.get("workflow", "CI"), of.get("run", 1)): suite(of)
                  for of in jobs + self.state["suites"].get(oid, [])}
        return {"__typename": "Commit", "oid": oid, "checkSuites": connection(list(suites.values())),
                "statusCheckRollup": {"state": "PENDING", "contexts": connection(contexts)} if contexts else None}

    def stored(self, number):
        if str(number) not in self.state["prs"]:
            raise Refused(f"Could not resolve to a PullRequest with the number of {number}.", 404)
        return self.state["prs"][str(number)]

    def pull(self, number):
        stored = self.stored(number)
        head = self.rev(f"refs/pull/{number}/head")
        tip = head if "fork" in stored else self.rev("refs/heads/" + stored["headRefName"])
        base = self.rev("refs/heads/" + stored["baseRefName"])
        last = lambda **_: {"nodes": [{"commit": self.commit(stored.get("headRefOid", head))}]}
        asked = [{"requestedReviewer": {"__typename": "User", "login": it}} for it in stored.get("asked", [])]
        source = stored["fork"] + "/widgets" if "fork" in stored else REPO
        return {"id": f"PR_{number}", "number": int(number), "title": f"Change {number}", "body": "",
                "url": f"https://github.com/{REPO}/pull/{number}", "state": "OPEN", "isDraft": False,
                "author": {"login": "bot"}, "headRefOid": head, "headRef": tip and {"target": {"oid": tip}},
                "isCrossRepository": "fork" in stored, "headRepository": {"nameWithOwner": source},
                "mergeStateStatus": "CLEAN", "isInMergeQueue": False, "isMergeQueueEnabled": False,
                "mergeCommit": None, "baseRef": base and {"target": {"oid": base}}, "commits": last,
                "reviewDecision": None, "reviewRequests": connection(asked),
                "timelineItems": connection(stored.get("timeline", [])), **stored,
                "reviews": lambda states, **paging: connection(
                    [it for it in reviews(stored, number) if it["state"] in states])(**paging),
                "reviewThreads": connection(threads(stored))}

    def repository(self, owner, name):
        if f"{owner}/{name}" != REPO:
            raise Refused(f"Could not resolve to a Repository with the name '{owner}/{name}'.", 404)

        def pulls(states, headRefName=None, **paging):
            found = map(self.pull, sorted(self.state["prs"], key=int, reverse=True))
            return connection([pull for pull in found if pull["state"] in states
                               and headRefName in (None, pull["headRefName"])])(**paging)
        return {"pullRequest": self.pull, "pullRequests": pulls, "object": self.commit,
                "mergeCommitAllowed": True, "squashMergeAllowed": True, "rebaseMergeAllowed": True,
                "mergeQueue": self.queue, "ref": self.branch, **self.state.get("settings", {})}

    def branch(self, qualifiedName):
        return {"branchProtectionRule": None, "refUpdateRule": None, "rules": connection([])}

    def queue(self, branch):
        pulls = [it for it in map(self.pull, self.state["prs"]) if it["baseRefName"] == branch]
        entries = [{"position": it.get("position", it["number"]), "pullRequest": it}
                   for it in pulls if it["isInMergeQueue"]]
        queue = {"configuration": {"mergeMethod": "MERGE"}, "entries": connection(entries)}
        return queue if any(it["isMergeQueueEnabled"] for it in pulls) else None

    def enqueue(self, input):
        number = input["pullRequestId"].removeprefix("PR_")
        head = self.pull(number)["headRefOid"]
        if input.get("expectedHeadOid", head) != head:
            raise Refused(MOVED)
        last = max(it.get("position", 0) for it in self.state["prs"].values())
        self.stored(number).update(isInMergeQueue=True, position=last + 1)
        return {"clientMutationId": None}

    def merge(self, number, expected=None, method="merge", title=None, body=""):
        pull = self.pull(number)
        head, base_ref = pull["headRefOid"], "refs/heads/" + pull["baseRefName"]
        if expected and expected != head:
            raise Refused(MOVED, 409)
        base = self.rev(base_ref)
        tree = self.git("merge-tree", "--write-tree", base, head)
        if pull["state"] != "OPEN" or pull["isDraft"] or not tree:
            raise Refused("Pull Request is not mergeable", 405)
        parents = ["-p", base] + (["-p", head] if method == "merge" else [])
        title = title or f"{pull['title']} (#{number})"
        merged = self.git("commit-tree", tree, *parents, "-m", f"{title}\n\n{body}")
        if method == "rebase":
            merged = self.rebase(base, head)
        self.git("update-ref", base_ref, merged, base)
        # From now on the pull request no longer follows its branch.
        self.git("update-ref", "--no-deref", f"refs/pull/{number}/head", head)
        self.stored(number).update(state="MERGED", isInMergeQueue=False, mergeCommit={"oid": merged})
        return {"sha": merged, "merged": True}

    def rebase(self, tip, head):
        for commit in self.git("rev-list", "--reverse", "--cherry-pick", "--right-only", f"{tip}...{head}").split():
            so_far = self.git("commit-tree", tip + "^{tree}", "-p", commit + "^", "-m", "so far")
            tree = self.git("merge-tree", "--write-tree", so_far, commit)
            if not tree or self.rev(commit + "^2"):
                raise Refused("This branch can't be rebased", 405)
            tip = self.git("commit-tree", tree, "-p", tip, "-m", self.git("log", "-1", "--format=%B", commit))
        return tip

    def updated(self, number, expected, how):
        """The head that an update would give."""
        pull = self.pull(number)
        head, base = pull["headRefOid"], self.rev("refs/heads/" + pull["baseRefName"])
        tree = self.git("merge-tree", "--write-tree", head, base)
        if self.git("merge-base", head, base) == base:
            raise Refused("There are no new commits on the base branch.")
        if expected != head or not (tree or how == "REBASE"):
            raise Refused("expected head sha didn't match current head ref, or there is a merge conflict")
        if how == "REBASE":
            return self.rebase(base, head)
        return self.git("commit-tree", tree, "-p", head, "-p", base, "-m", "Merge the base")

    def move_head(self, number, old, new):
        self.git("update-ref", f"refs/pull/{number}/head", new, old)
        self.stored(number).pop("mergeStateStatus", None)

    def update_branch(self, number, expected, how="MERGE"):
        self.move_head(number, expected, self.updated(number, expected, how))

    def update_by_query(self, input):
        self.update_branch(input["pullRequestId"].removeprefix("PR_"), input["expectedHeadOid"], input["updateMethod"])
        return {"clientMutationId": None}

    def edit(self, number, fields):
        stored = self.stored(number)
        if "base" in fields:
            stored["baseRefName"] = fields["base"]
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            stored.setdefault("timeline", []).append({"__typename": "BaseRefChangedEvent", "createdAt": now})
        if "body" in fields:
            stored["body"] = sized(fields["body"])

    def open(self, fields):
        if not self.rev("refs/heads/" + fields["head"]):
            raise Refused("Validation Failed")
        number = len(self.state["prs"]) + 1
        self.state["prs"][str(number)] = {"headRefName": fields["head"], "baseRefName": fields["base"],
                                          "title": fields["title"], "body": sized(fields["body"])}
        self.git("symbolic-ref", f"refs/pull/{number}/head", "refs/heads/" + fields["head"])
        return {"number": number}

    def comments(self, number):
        """Each comment's id is its pull request's number times 1000, plus its place."""
        ids = enumerate(self.stored(number).get("comments", []), int(number) * 1000)
        return [{"id": i, "html_url": f"https://github.com/{REPO}/pull/{number}#issuecomment-{i}",
                 "user": {"login": it.get("by", VIEWER)}, **it} for i, it in ids]

    def review(self, number, review):
        if review["event"] == "APPROVE" and self.pull(number)["author"]["login"] == VIEWER:
            raise Refused("Can not approve your own pull request")
        self.stored(number).setdefault("reviews", []).append(review)
        return review

    def rest(self, method, url, body):
        """The status, the answer and its headers."""
        route = method + " " + url.path.removeprefix(f"/repos/{REPO}/")
        at = lambda pattern: re.fullmatch(pattern, route)
        if at("GET /?"):
            return 200, {}, {"X-OAuth-Scopes": "repo, read:org"}
        if at("GET /user"):
            return 200, {"login": VIEWER}, {}
        if m := at(r"GET issues/(\d+)/comments"):
            comments = self.comments(m[1])
            page = int(parse_qs(url.query).get("page", [1])[0])
            link = {"Link": f'<https://api.github.com{url.path}?page={page + 1}>; rel="next"'}
            return 200, comments[(page - 1) * 30:page * 30], link if page * 30 < len(comments) else {}
        if m := at(r"POST issues/(\d+)/comments"):
            self.stored(m[1]).setdefault("comments", []).append({"body": sized(body["body"])})
            return 201, self.comments(m[1])[-1], {}
        if m := at(r"PATCH issues/comments/(\d+)(\d{3})"):
            self.stored(m[1])["comments"][int(m[2])]["body"] = sized(body["body"])
            return 200, body, {}
        if at("POST pulls"):
            return 201, self.open(body), {}
        if m := at(r"PATCH pulls/(\d+)"):
            self.edit(m[1], body)
            return 200, body, {}
        if m := at(r"PUT pulls/(\d+)/update-branch"):
            self.update_branch(m[1], body["expected_head_sha"])
            return 202, {"message": "Updating pull request branch."}, {}
        if m := at(r"GET actions/jobs/(\d+)/logs"):
            for checks in self.state["checks"].values():
                for i, check in enumerate(checks):
                    if check.get("id", i + 1) == int(m[1]) and "log" in check:
                        return 200, "\x1b[36;1mmake test\x1b[0m\n" + check["log"], {"Content-Type": "text/plain"}
        if m := at(r"POST pulls/(\d+)/reviews"):
            return 200, self.review(m[1], body), {}
        if m := at(r"POST statuses/(\w+)"):
            if not self.rev(m[1]):
                raise Refused(f"No commit found for SHA: {m[1]}")
            if any(ord(c) > 0xFFFF for c in body["description"]):
                raise Refused("Validation failed: Description doesn't accept 4-byte Unicode")
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            self.state["statuses"].setdefault(m[1], []).append({**body, "created_at": now})
            return 201, body, {}
        if m := at(r"PUT pulls/(\d+)/merge"):
            if self.pull(m[1])["isMergeQueueEnabled"]:
                raise Refused("Changes must be made through the merge queue", 405)
            return 200, self.merge(m[1], body.get("sha"), body.get("merge_method", "merge"),
                                   body.get("commit_title"), body.get("commit_message", "")), {}
        raise Refused("Not Found", 404)
