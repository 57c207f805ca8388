"""What GitHub adds to model.py on a busy, protected repository. Each part is off until `state` has it:

  protection  the rules of main: {"checks", "strict", "approvals", "methods" (of a ruleset),
               "shown": "admin", "reader" or "ruleset"}
  workflows   [{"name", "seconds", "late" (seconds until it is listed), "on_edit", "bases"}]. Each runs
              on a push, and fails if the head has red.txt. `runs` gets [number, name, base] for each
  lag         in seconds: {"status" (until the rules see one), "push" (until the pull request shows it),
               "update", "merge" (it answers 504 first), "state" (UNKNOWN after the base has moved)}
  seed        makes each lag a random part of its value
  stacks      [[numbers, from the bottom]]

Time passes only at a request: `tick` then does all that has become due.
"""
import random
import re
import time

from model import MOVED, Model, Refused
from queries import connection

IN_STACK = "This pull request is part of a stack and must be merged using the asynchronous merge REST API."


class Protected(Model):
    def __init__(self, origin, state):
        super().__init__(origin, state)
        self.rules = state.get("protection", {})
        for name, empty in [("later", []), ("runs", []), ("pushed", {}), ("unseen", []), ("tickets", {})]:
            state.setdefault(name, empty)

    def chance(self):
        self.state["draws"] = self.state.get("draws", 0) + 1
        return random.Random(f"{self.state['seed']} {self.state['draws']}").random()

    def lag(self, name):
        return self.state.get("lag", {}).get(name, 0) * (self.chance() if "seed" in self.state else 1)

    def after(self, seconds, action, *args):
        if seconds <= 0:
            return getattr(self, action)(*args)
        self.state["later"].append([time.time() + seconds, action, args])

    def tick(self):
        self.notice_pushes()
        while due := [it for it in self.state["later"] if it[0] <= time.time()]:
            self.state["later"].remove(first := min(due, key=lambda it: it[0]))
            try:
                getattr(self, first[1])(*first[2])
            except Refused:
                pass
            self.notice_pushes()

    def notice_pushes(self):
        for number, stored in self.state["prs"].items():
            head, old = self.rev(f"refs/pull/{number}/head"), self.state["pushed"].get(number)
            if head != old and stored.get("state", "OPEN") == "OPEN":
                self.state["pushed"][number] = head
                if old and (seconds := self.lag("push")):
                    stored.setdefault("headRefOid", old)
                    self.after(seconds, "show_push", number)
                if old:
                    stored.setdefault("timeline", []).append({"__typename": "PullRequestCommit"})
                self.start_workflows(number, self.state.get("workflows", []))

    def show_push(self, number):
        self.stored(number).pop("headRefOid", None)

    def start_workflows(self, number, workflows):
        head, base = self.rev(f"refs/pull/{number}/head"), self.stored(number)["baseRefName"]
        for workflow in (it for it in workflows if base in it.get("bases", [base])):
            self.state["runs"].append([int(number), workflow["name"], base])
            late, run = workflow.get("late", 0), len(self.state["runs"])
            result = "FAILURE" if self.git("ls-tree", head, "red.txt") else "SUCCESS"
            self.after(late, "report", head, workflow["name"], run, None)
            self.after(late + workflow.get("seconds", 0), "report", head, workflow["name"], run, result)

    def report(self, head, name, run, conclusion):
        others = [it for it in self.state["checks"].get(head, []) if it.get("run") != run]
        check = {"name": name, "workflow": name, "run": run, "id": run, "conclusion": conclusion, "log": "error: red\n"}
        self.state["checks"][head] = others + [check]

    def see(self, what):
        self.state["unseen"].remove(what)

    def hide(self, what, lag):
        self.state["unseen"].append(what)
        self.after(self.lag(lag), "see", what)

    def unmet(self, number):
        """The first rule that the pull request does not meet: its state, and the words of a refusal."""
        stored, head = self.stored(number), self.rev(f"refs/pull/{number}/head")
        if not self.rules or stored["baseRefName"] != "main":
            return None
        if self.lacks_approval(number):
            return "BLOCKED", "At least 1 approving review is required by reviewers with write access."
        results = {it["name"]: it["conclusion"] for it in self.state["checks"].get(head, [])}
        if head not in self.state["unseen"]:
            results.update({it["context"]: it["state"].upper() for it in self.state["statuses"].get(head, [])})
        base = self.rev("refs/heads/main")
        if self.rules.get("strict") and self.git("merge-base", head, base) != base:
            return "BEHIND", "Head branch is out of date. Review and try the merge again."
        for name in self.rules.get("checks", []):
            if results.get(name) != "SUCCESS":
                return "BLOCKED", f'Required status check "{name}" is expected.'

    def lacks_approval(self, number):
        approvals = [it for it in self.stored(number).get("reviews", []) if it["event"] == "APPROVE"]
        return len(approvals) < self.rules.get("approvals", 0)

    def pull(self, number):
        pull = super().pull(number)
        if self.rules and pull["state"] == "OPEN" and "mergeStateStatus" not in self.stored(number):
            state = "UNKNOWN" if "base" in self.state["unseen"] else (self.unmet(number) or ["CLEAN"])[0]
            pull.update(mergeStateStatus=state, reviewDecision="REVIEW_REQUIRED" if self.lacks_approval(number) else None)
        return pull

    def branch(self, qualifiedName):
        branch, rules = super().branch(qualifiedName), self.rules
        if not rules or qualifiedName != "refs/heads/main":
            return branch
        checks, strict, approvals = rules.get("checks", []), rules.get("strict", False), rules.get("approvals", 0)
        classic = {"requiresStatusChecks": bool(checks), "requiresStrictStatusChecks": strict,
                   "requiredStatusCheckContexts": checks, "requiredApprovingReviewCount": approvals,
                   **dict.fromkeys(["requiresCodeOwnerReviews", "requiresConversationResolution", "requiresSignatures",
                                    "requiresLinearHistory", "requiresCommitSignatures"], False)}
        ruleset = [{"type": "REQUIRED_STATUS_CHECKS", "parameters": {
                        "__typename": "RequiredStatusChecksParameters", "strictRequiredStatusChecksPolicy": strict,
                        "requiredStatusChecks": [{"context": it} for it in checks]}},
                   {"type": "PULL_REQUEST", "parameters": {
                        "__typename": "PullRequestParameters", "allowedMergeMethods": rules.get("methods"),
                        "requiredApprovingReviewCount": approvals, "requireCodeOwnerReview": False,
                        "requiredReviewThreadResolution": False}}]
        shown = {"admin": {"branchProtectionRule": classic}, "reader": {"refUpdateRule": classic},
                 "ruleset": {"rules": connection(ruleset)}}
        return {**branch, **shown[rules.get("shown", "admin")]}

    def stack_of(self, number):
        """Those that are open."""
        stack = next((it for it in self.state.get("stacks", []) if int(number) in it), [])
        return [it for it in stack if self.stored(it).get("state", "OPEN") == "OPEN"]

    def check_rules(self, number, method=None):
        if unmet := self.unmet(number):
            raise Refused(unmet[1], 405)
        setting = {"merge": "mergeCommitAllowed", "squash": "squashMergeAllowed", "rebase": "rebaseMergeAllowed"}
        if method and not (self.state.get("settings", {}).get(setting[method], True)
                           and method.upper() in self.rules.get("methods", [method.upper()])):
            raise Refused(f"{method} merges are not allowed on this repository.", 405)

    def merge(self, number, *args):
        merged = super().merge(number, *args)
        self.hide("base", "state")
        return merged

    def enqueue(self, input):
        number = input["pullRequestId"].removeprefix("PR_")
        if self.stack_of(number):
            raise Refused(IN_STACK)
        self.check_rules(number)
        return super().enqueue(input)

    def update_branch(self, number, expected, how="MERGE"):
        self.after(self.lag("update"), "move_head", number, expected, self.updated(number, expected, how))

    def edit(self, number, fields):
        if "base" in fields and self.stack_of(number):
            raise Refused("Cannot change the base branch because the pull request is part of a stack.")
        super().edit(number, fields)
        self.start_workflows(number, [it for it in self.state.get("workflows", []) if it.get("on_edit")])

    def merge_stack(self, number, fields, ticket):
        stack, result = self.stack_of(number), self.state["tickets"][ticket]
        end, trunk = stack.index(int(number)) + 1, self.stored(stack[0])["baseRefName"]
        try:
            self.check_rules(number, fields.get("merge_method"))
            if fields["merge_action"] == "merge_queue":
                super().enqueue({"pullRequestId": f"PR_{number}"})
                return result.update(status="enqueued")
            for it in stack[:end]:
                self.stored(it)["baseRefName"] = trunk
                self.merge(it, None, fields["merge_method"])
        except Refused as refused:
            return result.update(status="failed", details={"message": refused.message})
        result.update(status="merged")
        onto = self.rev("refs/heads/" + trunk)
        for it in stack[end:]:
            if it == stack[end]:
                super().edit(it, {"base": trunk})
            head = self.rev(f"refs/pull/{it}/head")
            onto = self.rebase(onto, head)
            self.move_head(it, head, onto)

    def merge_late(self, number, *args):
        self.state["unseen"].remove(f"merge {number}")
        self.check_rules(number)
        self.merge(number, *args)

    def rest(self, method, url, body):
        at = lambda pattern: re.search(pattern + "$", f"{method} {url.path}")
        if m := at(r"GET .*/pulls/(\d+)"):
            stack = self.stack_of(m[1])
            return 200, {"stack": {"base": {"ref": self.stored(stack[0])["baseRefName"]}} if stack else None}, {}
        if m := at(r"PUT .*/pulls/(\d+)/merge-async"):
            if body["sha"] != self.pull(m[1])["headRefOid"]:
                raise Refused(MOVED, 409)
            ticket = str(len(self.state["tickets"]))
            self.state["tickets"][ticket] = {"status": "pending", "details": {"uuid": ticket}}
            self.after(1, "merge_stack", m[1], body, ticket)
            return 202, self.state["tickets"][ticket], {}
        if m := at(r"GET .*/merge-async/(\d+)"):
            return 200, self.state["tickets"][m[1]], {}
        if m := at(r"PUT .*/pulls/(\d+)/merge"):
            if self.stack_of(m[1]):
                raise Refused(IN_STACK, 403)
            if f"merge {m[1]}" in self.state["unseen"]:
                raise Refused("Merge already in progress", 405)
            self.check_rules(m[1], body.get("merge_method", "merge"))
            if (seconds := self.lag("merge")) > 1:
                self.state["unseen"].append(f"merge {m[1]}")
                self.after(seconds, "merge_late", m[1], body["sha"], body["merge_method"], None, body["commit_message"])
                return 504, {"message": "We couldn't respond to your request in time."}, {}
        answer = super().rest(method, url, body)
        if m := at(r"POST .*/statuses/(\w+)"):
            self.hide(m[1], "status")
        return answer
