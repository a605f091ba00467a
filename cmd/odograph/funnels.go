package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func funnelsCommands() []*cobra.Command { return nil }

func funnelsServeFlags(*pflag.FlagSet, *server.Config) {}
