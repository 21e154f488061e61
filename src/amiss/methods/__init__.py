"""The methods: only mathematics, one file each, behind `contract.Method`."""
