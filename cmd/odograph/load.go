package main

import "github.com/spf13/cobra"

func newLoadCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "load", Short: "Load records from files"}
	cmd.AddCommand(hadoopLoadCommands()...)
	return cmd
}
