"""Demand forecasting from daily sales totals."""
