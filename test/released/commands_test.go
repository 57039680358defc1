package released

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/cli"
)

func TestEveryCommandAndFlagRemains(t *testing.T) {
	today := commandFacts(cli.Commands())
	eachRelease(t, func(t *testing.T, r release) { r.holds(t, "commands.tsv", today) })
}

// commandFacts describes a command and those below it, hidden ones too.
func commandFacts(cmd *cobra.Command) facts {
	f, path := facts{}, cmd.CommandPath()
	f.add(path)
	for _, alias := range cmd.Aliases {
		f.add(path, "alias="+alias)
	}
	for n := range 4 {
		if !cmd.HasSubCommands() && cmd.ValidateArgs([]string{"runs", "show", "latest"}[:n]) == nil {
			f.add(path, fmt.Sprint("arguments=", n))
		}
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd.InitDefaultHelpFlag()
	flags.AddFlagSet(cmd.LocalFlags())
	flags.AddFlagSet(cmd.InheritedFlags())
	flags.VisitAll(func(flag *pflag.Flag) {
		subject := path + " --" + flag.Name
		f.add(subject, "type="+flag.Value.Type(), fmt.Sprintf("default=%q", flag.DefValue))
		if flag.Shorthand != "" {
			f.add(subject, "-"+flag.Shorthand)
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] == nil {
			f.add(subject, "optional")
		}
	})
	for _, sub := range cmd.Commands() {
		for subject, more := range commandFacts(sub) {
			f.add(subject, more...)
		}
	}
	return f
}

func TestAChangedCommandIsNoticed(t *testing.T) {
	was := commandFacts(cli.Commands())
	for subject, change := range map[string]func(run *cobra.Command){
		"thesis run":           func(run *cobra.Command) { run.Args = cobra.ExactArgs(1) },
		"thesis run --profile": func(run *cobra.Command) { run.Flag("profile").DefValue = "smoke" },
		"thesis run --fault":   func(run *cobra.Command) { run.Flag("fault").Value = run.Flag("profile").Value },
		"thesis run --seed":    func(run *cobra.Command) { _ = run.MarkFlagRequired("seed") },
		"thesis --directory":   func(run *cobra.Command) { run.Flag("directory").Shorthand = "" },
		"thesis run --budget":  func(run *cobra.Command) { run.Parent().RemoveCommand(run) },
	} {
		root := cli.Commands()
		run, _, _ := root.Find([]string{"run"})
		change(run)
		assert.Contains(t, fmt.Sprint(was.lostIn(commandFacts(root))), subject+": ")
	}
}
