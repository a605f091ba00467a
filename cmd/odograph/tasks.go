package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func tasksCommands() []*cobra.Command { return nil }

func tasksServeFlags(*pflag.FlagSet, *server.Config) {}
