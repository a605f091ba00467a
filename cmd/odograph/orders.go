package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func ordersCommands() []*cobra.Command { return nil }

func ordersServeFlags(*pflag.FlagSet, *server.Config) {}
