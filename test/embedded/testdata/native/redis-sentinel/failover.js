// Cut the primary off with its clients, and heal only once it and its successor have both granted many locks.
const timeout = "60s";
const cut = thesis.inject("net.partition(role:leader, clients=home)");
if (!cut.ok) throw new Error(cut.error);

const successor = thesis.waitForRole("leader", { except: cut.services, timeout });
if (!successor.ok) throw new Error(successor.error);

thesis.waitForOps(50, { f: "acquire", on: successor.node, timeout });
thesis.waitForOps(50, { f: "acquire", on: cut.services, timeout });
