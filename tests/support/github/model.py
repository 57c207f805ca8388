"""One repository as GitHub would describe it. Commits live in a bare repository, the rest in `state`:

  prs       {number: {GraphQL fields that override the defaults, "fork": owner, "comments", "reviews"}}
  checks    {commit: [{"name", "conclusion" (null while it runs), "workflow", "run", "id"}]}
  suites    {commit: [{"workflow", "run", "status", "conclusion"}]}, beside those that the checks imply
  statuses  {commit: [{"context", "state", "description"}]}, oldest first
"""
import re
import subprocess
from urllib.parse import parse_qs

from queries import connection

REPO, VIEWER = "acme/widgets", "operator"
MOVED = "Head branch was modified. Review and try the merge again."


class Refused(Exception):
    def __init__(self, message, status=422):
        self.message, self.status = message, status


def sized(body):
    if len(body) > 65536:
        raise Refused("Body is too long (maximum is 65536 characters)")
    return body


def suite(of):
    run = of.get("run", 1)
    workflow = {"name": of.get("workflow", "CI")}
    return {"databaseId": run, "app": {"slug": "github-actions"},
            "status": of.get("status", "COMPLETED" if of.get("conclusion") else "IN_PROGRESS"),
            "conclusion": of.get("conclusion"),
            "workflowRun": {"databaseId": run, "event": "pull_request", "workflow": workflow}}


class Model:
    def __init__(self, origin, state):
        self.origin, self.state = origin, state
        self.root = {"repository": self.repository, "viewer": {"login": VIEWER},
                     "enqueuePullRequest": self.enqueue}

    def git(self, *args):
        done = subprocess.run(["git", "-C", self.origin, *args], capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else None

    def rev(self, name):
        return self.git("rev-parse", "--verify", "--quiet", name + "^{commit}")

    def commit(self, oid):
        if not self.rev(oid):
            return None
        checks = self.state["checks"].get(oid, [])
        contexts = [{"__typename": "CheckRun", "databaseId": check.get("id", i + 1), "name": check["name"],
                     "status": suite(check)["status"], "conclusion": check.get("conclusion"),
                     "checkSuite": suite(check)} for i, check in enumerate(checks)]
        latest = {status["context"]: status for status in self.state["statuses"].get(oid, [])}
        contexts += [{"__typename": "StatusContext", "context": name, "state": status["state"].upper()}
                     for name, status in latest.items()]
        # A workflow run is unfinished while any of its jobs is.
        jobs = sorted(checks, key=lambda check: not check.get("conclusion"))
        suites = {(of.get("workflow", "CI"), of.get("run", 1)): suite(of)
                  for of in jobs + self.state["suites"].get(oid, [])}
        return {"__typename": "Commit", "oid": oid, "checkSuites": connection(list(suites.values())),
                "statusCheckRollup": {"contexts": connection(contexts)} if contexts else None}

    def stored(self, number):
        if str(number) not in self.state["prs"]:
            raise Refused(f"Could not resolve to a PullRequest with the number of {number}.", 404)
        return self.state["prs"][str(number)]

    def pull(self, number):
        stored = self.stored(number)
        head = self.rev(f"refs/pull/{number}/head")
        tip = head if "fork" in stored else self.rev("refs/heads/" + stored["headRefName"])
        source = stored["fork"] + "/widgets" if "fork" in stored else REPO
        return {"id": f"PR_{number}", "number": int(number), "title": f"Change {number}", "body": "",
                "url": f"https://github.com/{REPO}/pull/{number}", "state": "OPEN", "isDraft": False,
                "author": {"login": "bot"}, "headRefOid": head, "headRef": tip and {"target": {"oid": tip}},
                "isCrossRepository": "fork" in stored, "headRepository": {"nameWithOwner": source},
                "mergeStateStatus": "CLEAN", "isInMergeQueue": False, "isMergeQueueEnabled": False,
                "mergeCommit": None, **stored}

    def repository(self, owner, name):
        if f"{owner}/{name}" != REPO:
            raise Refused(f"Could not resolve to a Repository with the name '{owner}/{name}'.", 404)

        def pulls(states, headRefName=None, **paging):
            found = map(self.pull, sorted(self.state["prs"], key=int, reverse=True))
            return connection([pull for pull in found if pull["state"] in states
                               and headRefName in (None, pull["headRefName"])])(**paging)
        return {"pullRequest": self.pull, "pullRequests": pulls, "object": self.commit}

    def enqueue(self, input):
        number = input["pullRequestId"].removeprefix("PR_")
        head = self.pull(number)["headRefOid"]
        if input.get("expectedHeadOid", head) != head:
            raise Refused(MOVED)
        self.stored(number)["isInMergeQueue"] = True
        return {"clientMutationId": None}

    def merge(self, number, expected=None, method="merge"):
        pull = self.pull(number)
        head, base_ref = pull["headRefOid"], "refs/heads/" + pull["baseRefName"]
        if expected and expected != head:
            raise Refused(MOVED, 409)
        base = self.rev(base_ref)
        tree = self.git("merge-tree", "--write-tree", base, head)
        if pull["state"] != "OPEN" or pull["isDraft"] or not tree:
            raise Refused("Pull Request is not mergeable", 405)
        parents = ["-p", base] + (["-p", head] if method == "merge" else [])
        merged = self.git("commit-tree", tree, *parents, "-m", f"{pull['title']} (#{number})")
        self.git("update-ref", base_ref, merged, base)
        # From now on the pull request no longer follows its branch.
        self.git("update-ref", "--no-deref", f"refs/pull/{number}/head", head)
        self.stored(number).update(state="MERGED", isInMergeQueue=False, mergeCommit={"oid": merged})
        return {"sha": merged, "merged": True}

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
            comments = self.stored(m[1]).get("comments", [])
            page = int(parse_qs(url.query).get("page", [1])[0])
            link = {"Link": f'<https://api.github.com{url.path}?page={page + 1}>; rel="next"'}
            return 200, comments[(page - 1) * 30:page * 30], link if page * 30 < len(comments) else {}
        if m := at(r"POST issues/(\d+)/comments"):
            self.stored(m[1]).setdefault("comments", []).append({"body": sized(body["body"])})
            return 201, body, {}
        if m := at(r"PATCH pulls/(\d+)"):
            self.stored(m[1])["body"] = sized(body["body"])
            return 200, body, {}
        if m := at(r"POST pulls/(\d+)/reviews"):
            return 200, self.review(m[1], body), {}
        if m := at(r"POST statuses/(\w+)"):
            if not self.rev(m[1]):
                raise Refused(f"No commit found for SHA: {m[1]}")
            self.state["statuses"].setdefault(m[1], []).append(body)
            return 201, body, {}
        if m := at(r"PUT pulls/(\d+)/merge"):
            if self.pull(m[1])["isMergeQueueEnabled"]:
                raise Refused("Changes must be made through the merge queue", 405)
            return 200, self.merge(m[1], body.get("sha"), body.get("merge_method", "merge")), {}
        raise Refused("Not Found", 404)
