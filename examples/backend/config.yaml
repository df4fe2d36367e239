tools:
  - name: orders.refund
    title: Refund an order
    description: Refund one of the user's orders.
    parameters:
      type: object
      properties:
        order: {type: integer, description: The order's number.}
      required: [order]
    webhook: ${BACKEND_URL}/refund
    approval_webhook: ${BACKEND_URL}/approve

  - name: orders.report
    title: Spending report
    description: Add up what the user has spent. It takes a while.
    webhook: ${BACKEND_URL}/report
    auto_approve: true
    job_timeout: 5 minutes
