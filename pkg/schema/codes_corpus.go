package schema

// Reasons that concern stored evidence.
var (
	RunAbandoned = define("run.abandoned", Inconclusive,
		"The run's process ended before it sealed its evidence.", "look for what ended it, such as a CI time limit; `thesis clean` seals what it left")
	EvidenceDamaged = define("evidence.damaged", Inconclusive,
		"A stored file is changed, missing or not listed in its manifest.", "put the run back from a copy, with `thesis runs import`")
	EvidenceRemoved = define("evidence.removed", Inconclusive,
		"The run, or the file that was needed, has been pruned.", "run `thesis restore RUN` if the trash has not been swept")
	EvidenceDisputed = define("evidence.disputed", Inconclusive,
		"Judged again, a stored world gave other findings.", "compare the two oracles: one of them is wrong about this world")
	CorpusEmpty = define("corpus.empty", Inconclusive,
		"There is no run to examine, so nothing was shown.", "run `thesis run` first, or check -C")
	OutcomeUnattributed = define("outcome.unattributed", Inconclusive,
		"An outcome that is neither PASS nor FAIL matches no known problem.", "mend its cause, or add an entry to .prothesis/known-problems.yaml")
)
