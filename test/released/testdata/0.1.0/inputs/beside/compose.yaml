services:
  redis: {image: "redis:7.4"}
