"""An editor, built on the Agent Client Protocol's official SDK.

Takes a JSON list of sessions, each {cwd, prompts, answer, cancel_when}, runs them at once against
one `git gate acp`, and prints what each saw. No dialog is answered until every session that has an
`answer` shows one. A session with `cancel_when` is cancelled once that file exists.
"""

import asyncio
import json
import os
import sys

from acp import PROTOCOL_VERSION, spawn_agent_process
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock


class Editor:
    def __init__(self, plans):
        self.seen = {}
        self.answers = {}
        self.dialogs = asyncio.Barrier(max(1, sum("answer" in plan for plan in plans)))

    def of(self, session):
        return self.seen.setdefault(session, {"said": "", "dialogs": [], "stops": [], "calls": []})

    async def session_update(self, session_id, update, **_):
        seen = self.of(session_id)
        if update.session_update == "available_commands_update":
            seen["commands"] = [command.name for command in update.available_commands]
        elif update.session_update == "agent_message_chunk":
            seen["said"] += update.content.text
        else:
            seen["calls"].append(update.status or "pending")  # the protocol's default

    async def request_permission(self, session_id, tool_call, options, **_):
        self.of(session_id)["dialogs"].append(tool_call.content[0].content.text)
        await self.dialogs.wait()
        (chosen,) = (option for option in options if option.kind == self.answers[session_id])
        outcome = AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return RequestPermissionResponse(outcome=outcome)

    async def work(self, agent, plan):
        session = (await agent.new_session(cwd=plan["cwd"], mcp_servers=[])).session_id
        self.answers[session] = plan.get("answer")
        for prompt in plan["prompts"]:
            block = TextContentBlock(type="text", text=prompt)
            turn = asyncio.create_task(agent.prompt(session_id=session, prompt=[block]))
            if signal := plan.pop("cancel_when", None):
                while not os.path.exists(signal):
                    await asyncio.sleep(0.02)
                await agent.cancel(session_id=session)
            self.of(session)["stops"].append((await turn).stop_reason)
        return self.of(session)


async def main(plans):
    editor = Editor(plans)
    async with asyncio.timeout(240):
        async with spawn_agent_process(editor, "git", "gate", "acp", env=os.environ) as (agent, _):
            await agent.initialize(protocol_version=PROTOCOL_VERSION)
            seen = await asyncio.gather(*(editor.work(agent, plan) for plan in plans))
    print(json.dumps(seen))


asyncio.run(main(json.loads(sys.argv[1])))
