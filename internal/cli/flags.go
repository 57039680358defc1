package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/text/suggest"
)

// group returns a command that only holds others. Alone it is a mistake, not a success.
func group(use, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		names := namesUnder(cmd)
		if len(args) == 0 {
			return fmt.Errorf("%s needs a command: %s", cmd.CommandPath(), strings.Join(names, ", "))
		}
		return fmt.Errorf("unknown command %q%s", args[0], suggest.For(args[0], names))
	}}
	cmd.Example, cmd.PersistentPreRunE = firstExamples(members), checkFolder
	cmd.AddCommand(members...)
	return cmd
}

// explainArguments rewords cobra's refusal of a wrong number of arguments, in a command and those below it.
func explainArguments(cmd *cobra.Command) *cobra.Command {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	if accepts := cmd.Args; accepts != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if accepts(cmd, args) == nil {
				return nil
			}
			for n := len(args) - 1; n >= 0; n-- {
				if accepts(cmd, args[:n]) == nil {
					return fmt.Errorf("%q is one argument too many: %s", args[n], cmd.UseLine())
				}
			}
			return fmt.Errorf("an argument is missing: %s", cmd.UseLine())
		}
	}
	return cmd
}

// checkFolder refuses a -C that names no folder, unless init is to make it.
func checkFolder(cmd *cobra.Command, _ []string) error {
	dir := cmd.Flag("directory").Value.String()
	info, err := os.Stat(dir)
	if err == nil && info.IsDir() || errors.Is(err, fs.ErrNotExist) && cmd.Name() == "init" {
		return nil
	}
	return fmt.Errorf("-C: %q is not a folder", dir)
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	return fmt.Errorf("%w%s", err, suggest.For("--"+unknown.GetSpecifiedName(), names))
}

// bounded is a flag that takes a whole number from low to high.
type bounded[T int | int64] struct {
	to        *T
	low, high T
}

func (b bounded[T]) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < int64(b.low) || n > int64(b.high) {
		return fmt.Errorf("it must be a whole number from %d to %d", b.low, b.high)
	}
	*b.to = T(n)
	return nil
}

func (b bounded[T]) String() string { return fmt.Sprint(*b.to) }

func (bounded[T]) Type() string { return "N" }

// duration is a flag that takes a positive duration with its unit.
type duration struct{ to *time.Duration }

func (d duration) Set(text string) (err error) {
	if *d.to, err = spec.Duration(text); err == nil && *d.to == 0 {
		err = errors.New("it must be more than 0s")
	}
	return err
}

func (d duration) String() string {
	if *d.to == 0 {
		return ""
	}
	return d.to.String()
}

func (duration) Type() string { return "duration" }
