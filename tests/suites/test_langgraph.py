"""The real LangGraph library writes a graph with a fork, and its own history is the answer."""

import sqlite3

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph


class State(MessagesState):
    total: int


def test_history_agrees_with_get_state_history(machine):
    builder = StateGraph(State)
    builder.add_node("add", lambda state: {"total": state["total"] + 1, "messages": [AIMessage("added")]})
    builder.add_node("double", lambda state: {"total": state["total"] * 2, "messages": [AIMessage("doubled")]})
    builder.add_edge(START, "add").add_edge("add", "double")
    saver = SqliteSaver(sqlite3.connect(machine.home / "graph.db", check_same_thread=False))
    graph, thread = builder.compile(checkpointer=saver), {"configurable": {"thread_id": "sums"}}
    graph.invoke({"total": 1, "messages": [HumanMessage("Count")]}, thread)
    before_doubling = next(it for it in graph.get_state_history(thread) if it.next == ("double",))
    graph.invoke(None, graph.update_state(before_doubling.config, {"total": 10}))

    theirs = [
        (it.values.get("total"), [(message.type, message.id, message.content) for message in it.values["messages"]])
        for it in reversed(list(graph.get_state_history(thread)))
    ]
    machine.ask("load", "graph.db")
    revisions = machine.ask("history", "sums", "state")
    states = [machine.ask("value-at", "sums", "state", "--seq", row["seq"])["value"] for row in revisions]
    ours = [
        (state.get("total"), [(it["type"], it["id"], it["content"]) for it in state.get("messages", [])])
        for state in states
    ]
    assert ours == theirs
    assert ours[-1][0] == 20
    assert "rewind" in [stage["kind"] for stage in machine.ask("show", "sums")["stages"]]
