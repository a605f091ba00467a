package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func hadoopCommands() []*cobra.Command { return nil }

func hadoopServeFlags(*pflag.FlagSet, *server.Config) {}

func hadoopLoadCommands() []*cobra.Command { return nil }

// phoenixViews returns the SQL that lets Phoenix read a tenant's tables.
func phoenixViews(namespace string) string { return "" }
