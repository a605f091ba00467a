package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func exportsCommands() []*cobra.Command { return nil }

func exportsServeFlags(*pflag.FlagSet, *server.Config) {}
