package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"segue/protocol"
)

// arguments is a command line sorted into its command, flags and positional arguments.
type arguments struct {
	path    string
	command Subcommand
	// flags are the command's own and those that it inherits.
	flags      []cli.Flag
	options    []option
	positional []string
	err        error
}

// option is one use of a flag. value keeps its leading "=", and is empty for a bare switch.
type option struct{ name, value string }

func parseArguments(root Subcommand, args []string) *arguments {
	a := &arguments{path: root.Name, command: root, flags: root.Flags}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			a.positional, args = append(a.positional, args...), nil
		case len(arg) > 1 && arg[0] == '-':
			args = a.addOption(arg, args)
		default:
			a.addWord(arg)
		}
	}
	if len(a.positional) > 0 && a.err == nil && a.command.ArgsUsage == "" && len(a.command.Commands) > 0 {
		a.err = fmt.Errorf("unknown command %q; the commands are %s", a.positional[0], strings.Join(a.commandNames(), ", "))
	} else if len(a.positional) > 0 && a.err == nil && a.path == root.Name {
		a.err = fmt.Errorf("unexpected argument %q", a.positional[0])
	}
	return a
}

// addOption records the flag arg, and returns what is left of rest after its value.
func (a *arguments) addOption(arg string, rest []string) []string {
	name, _, inline := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	opt := option{name: name, value: strings.TrimLeft(arg, "-")[len(name):]}
	flag := findFlag(Subcommand{Flags: a.flags, Commands: a.command.Commands}, name)
	if flag, ok := flag.(cli.DocGenerationFlag); ok && flag.TakesValue() && !inline {
		if len(rest) == 0 {
			a.err = fmt.Errorf("%s needs a value", arg)
			return nil
		}
		opt.value, rest = "="+rest[0], rest[1:]
	}
	a.options = append(a.options, opt)
	return rest
}

func (a *arguments) addWord(word string) {
	i := slices.IndexFunc(a.command.Commands, func(c Subcommand) bool { return c.Name == word })
	switch {
	case len(a.positional) == 0 && i >= 0:
		a.command = a.command.Commands[i]
		a.path += " " + word
		inherited := slices.DeleteFunc(slices.Clone(a.flags), func(f cli.Flag) bool {
			return findFlag(Subcommand{Flags: a.command.Flags}, f.Names()[0]) != nil
		})
		a.flags = slices.Concat(a.command.Flags, inherited)
	case len(a.positional) == 0 && word == "help" && len(a.command.Commands) > 0:
		a.options = append(a.options, option{name: "help"})
	default:
		a.positional = append(a.positional, word)
	}
}

// findFlag looks below c too, because a flag may come before the command that declares it.
func findFlag(c Subcommand, name string) cli.Flag {
	for _, flag := range c.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	for _, sub := range c.Commands {
		if flag := findFlag(sub, name); flag != nil {
			return flag
		}
	}
	return nil
}

func (a *arguments) has(name string) bool {
	return slices.Contains(a.options, option{name: name})
}

// reordered spells each flag by its main name, as urfave/cli refuses "-c a --config b".
func (a *arguments) reordered() []string {
	if a.has("help") || a.has("h") {
		return []string{a.path, "--help"}
	}
	args := []string{a.path}
	for _, opt := range a.options {
		if flag := findFlag(Subcommand{Flags: a.flags}, opt.name); flag != nil {
			opt.name = flag.Names()[0]
		}
		args = append(args, "--"+opt.name+opt.value)
	}
	return append(append(args, "--"), a.positional...)
}

func (a *arguments) commandNames() []string {
	var names []string
	for _, sub := range a.command.Commands {
		names = append(names, sub.Name)
	}
	return names
}

func (a *arguments) synopsis() string {
	command := ""
	switch {
	case a.command.Run == nil:
		command = "COMMAND"
	case len(a.command.Commands) > 0:
		command = "[COMMAND]"
	}
	return strings.Join(strings.Fields(a.path+" "+command+" [options] "+a.command.ArgsUsage), " ")
}

func (a *arguments) usageError(err error) error {
	what := strings.Replace(err.Error(), "flag provided but not defined: -", "unknown flag --", 1)
	return protocol.Errorf(protocol.ExitUsage, "%s", what).WithRemedy("See %s --help.", a.path)
}
