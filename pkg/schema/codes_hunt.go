package schema

// Reasons that concern the reproduction of a bug.
var (
	ReplayTooFew = define("replay.too_few", Inconclusive,
		"The bug did not show, but too few trials were run to say that it is gone.", "leave out -n, so that the number of trials follows the recorded rate")
	ReplayNoRate = define("replay.no_rate", Inconclusive,
		"The world is not known ever to have failed, so no number of clean trials shows a bug gone.", "name a world that failed, or a regression")
	NotReproduced = define("hunt.not_reproduced", Inconclusive,
		"The bug did not show where it must, so there is nothing to shrink or bisect.", "check that the system is built and configured as when the world failed")
	Untestable = define("hunt.untestable", Inconclusive,
		"Too many worlds ended neither PASS nor FAIL, or the system did not build.", "read the reasons in the run's bundle")
	BisectAmbiguous = define("bisect.ambiguous", Inconclusive,
		"The first bad commit is among some that could not be tested.", "read why they were skipped; if they do not build, correct --build")
	BisectGoodIsBad = define("bisect.good_is_bad", Inconclusive,
		"The bug shows at the revision that was given as good.", "name an older revision with --good")
	RegressEmpty = define("regress.empty", Inconclusive,
		"The project has no regressions, so the gate tested nothing.", "keep one with: thesis shrink WORLD --save")
)
