// @ts-check
/// <reference path="thesis.d.ts" />
// Cuts off the leader, lets its successor commit some writes, and kills that one.

const cut = thesis.inject("net.partition(role:leader)");
if (!cut.ok) throw new Error(cut.error);

const successor = thesis.waitForRole("leader", { except: cut.services });
if (!successor.ok) throw new Error(successor.error);

// A count, and not a time, so that a slow host commits as much as a fast one.
thesis.waitForOps(100, { f: "write" });
thesis.heal(cut);

const kill = thesis.inject(`proc.kill(${successor.node})`);
if (!kill.ok) throw new Error(kill.error);
thesis.waitForRole("leader");
thesis.heal(kill);
